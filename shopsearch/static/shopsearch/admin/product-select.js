// Makes a product <select> an autocomplete with photos, using the admin's own Select2.
django.jQuery(($) => {
  for (const select of document.querySelectorAll(".ss-product-select")) {
    const index = select.form.elements.index;
    const renderProduct = (product) => {
      if (!product.id) return product.text;
      const image = "image" in product ? product.image : select.dataset.image;
      return $('<span class="ss-product">').append(
        image ? $('<img alt="">').attr("src", image) : $('<span class="ss-no-photo">'),
        $("<span>").text(`${product.text} `).append($("<small>").text(product.id)),
      );
    };
    $(select).select2({
      theme: "admin-autocomplete",
      allowClear: !select.required,
      width: "26em",
      ajax: {
        url: select.dataset.url,
        delay: 200,
        data: ({ term }) => ({ term, index: index.value }),
      },
      templateResult: renderProduct,
      templateSelection: renderProduct,
    });
    $(select).on("select2:open", () => document.querySelector(".select2-search__field").focus());
    index.addEventListener("change", () => $(select).val("").trigger("change"));
  }
});
