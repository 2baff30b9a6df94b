import pytest
from django.template.loader import get_template

from shopsearch.core.dialogue import PROMPT_TYPES
from shopsearch.core.ranking.likelihoods import BoostEvidence, Evidence, SeenEvidence
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS, TURN_TYPES


@pytest.mark.parametrize("kind", PROMPT_TYPES)
def test_prompt_type_has_a_template_and_a_presenter_on_its_answer_type(kind):
    assert PROMPT_PRESENTERS[kind] in TURN_TYPES[PROMPT_TYPES[kind].answer_turn_kind].prompts
    assert get_template(f"shopsearch/prompts/{kind}.html")


def test_every_user_feedback_likelihood_has_an_explanation():
    def get_names(cls):
        return {vars(cls).get("name")}.union(*map(get_names, cls.__subclasses__()))

    explained_names = {name for turn_type in TURN_TYPES.values() for name in turn_type.explanations}
    assert get_names(Evidence) - {None, BoostEvidence.name, SeenEvidence.name} == explained_names
