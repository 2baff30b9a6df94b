from django.urls import path, re_path

from shopsearch.api.schema import views as schema
from shopsearch.api.views import sessions, stateless, uploads
from shopsearch.api.views.base import NotFoundView

app_name = "api"

endpoints = [
    path(route, view.as_view(), name=name)
    for route, view, name in (
        ("sessions/", sessions.CreateSessionView, "sessions"),
        ("sessions/<uuid:id>/", sessions.SessionView, "session"),
        ("sessions/<uuid:id>/turns/", sessions.CreateTurnView, "turns"),
        ("sessions/<uuid:id>/turns/<int:turn>/", sessions.UndoTurnView, "turn"),
        ("sessions/<uuid:id>/turns/<int:turn>/render/", sessions.RenderSketchView, "render"),
        ("sessions/<uuid:id>/chips/<slug:chip>/", sessions.RemoveChipView, "chip"),
        ("sessions/<uuid:id>/results/", sessions.ResultsView, "results"),
        ("sessions/<uuid:id>/prompt/", sessions.PromptView, "prompt"),
        ("sessions/<uuid:id>/why/", sessions.ExplanationView, "why"),
        ("shares/<uuid:share>/", sessions.SharedSearchView, "share"),
        ("pictures/<int:number>/<str:secret>/", uploads.UploadView, "picture"),
        ("search/", stateless.StatelessSearchView, "search"),
        ("similar/", stateless.SimilarProductsView, "similar"),
        ("suggestions/", stateless.SuggestionsView, "suggestions"),
    )
]

urlpatterns = [
    *endpoints,
    path("schema/", schema.SchemaView.as_view(endpoints=endpoints), name="schema"),
    path("docs/", schema.DocsView.as_view(), name="docs"),
    path("docs/<str:name>", schema.DocsAssetView.as_view(), name="docs-asset"),
    re_path(r"^[\s\S]*/$", NotFoundView.as_view()),
]
