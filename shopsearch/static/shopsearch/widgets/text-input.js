// The search text input. Its value is cleared only after the request succeeds.

export function initTextInput(search) {
  const form = search.root.querySelector("[data-ss-words]");
  const input = form.elements.text;

  function submitText(extraFields) {
    const submittedText = input.value;
    if (!submittedText.trim()) return;
    // Dismiss the on-screen keyboard, which would cover the results.
    if (matchMedia("(pointer: coarse)").matches) input.blur();
    const onSuccess = () => {
      if (input.value === submittedText) input.value = "";
    };
    search.dispatch(form, extraFields, { onSuccess });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submitText({});
  });
  form.addEventListener("shopsearch:new-search", () => submitText({ new: 1 }));
}
