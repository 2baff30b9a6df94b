"""A host URLconf with a different prefix, and pages that use the template tags."""

from django.http import HttpResponse
from django.template import RequestContext, Template
from django.urls import include, path


def make_view(source, **context):
    def view(request):
        template = Template("{% load shopsearch %}" + source)
        return HttpResponse(template.render(RequestContext(request, context | request.GET.dict())))

    return view


urlpatterns = [
    path("shop/find/", include("shopsearch.urls")),
    path("black/", make_view("{% shopsearch_search facets=facets %}", facets={"color": ["Black"]})),
    path("assets/", make_view("{% shopsearch_assets %}")),
    path("assets/lazy/", make_view("{% shopsearch_assets nonce=csp_nonce %}")),
    path("assets/explicit/", make_view("{% shopsearch_assets nonce='abc' %}")),
    path("box/", make_view("{% shopsearch_box action='/black/' %}")),
    path("similar/", make_view("{% shopsearch_similar id limit=4 %}")),
    path("product/<path:id>/", make_view(""), name="product"),
]
