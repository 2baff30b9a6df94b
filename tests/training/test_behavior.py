import io
import uuid

import numpy as np
from django.core.management import call_command

from shopsearch.core.dialogue import DEFAULT_PROFILE, DEFAULT_SECONDS
from shopsearch.core.index.similarity import compute_scaled_distances
from shopsearch.models import Job, Session, Turn
from shopsearch.scheduler.reconcile import reconcile_indexes
from shopsearch.serving.behavior import load_shop_profile
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.sessions.preferences import infer_preferences

COLOR_ONLY_SCALES = np.array([[0, 0, 30, 10, 0]], np.float32)


def store_searches(index, count, block_scales):
    """Store finished searches of three picks each, by users with `block_scales`."""
    catalog, rng, turns = get_catalog(index), np.random.default_rng(0), []
    sessions = [Session(id=uuid.UUID(int=n + 1), index=index.name) for n in range(count)]
    for session in Session.objects.bulk_create(sessions):
        rows = rng.permutation(catalog.get_primary_image_rows())[:37]
        ids = [catalog.get_product_id(row) for row in rows]
        target, others = catalog.get_candidates(rows[:1]), catalog.get_candidates(rows[1:])
        distances = compute_scaled_distances(target, others, block_scales).reshape(3, 12)
        for number, nearest in enumerate((distances - rng.gumbel(size=(3, 12))).argmin(axis=1)):
            among = ids[1 + 12 * number :][:12]
            pick = {"product": among[nearest], "among": among}
            turns.append(
                Turn(
                    session=session,
                    number=number,
                    kind="pick",
                    input=pick,
                    prompt_kind="pick",
                    elapsed_seconds=30,
                )
            )
        turns.append(Turn(session=session, number=3, kind="found", input={"product": ids[0]}))
    Turn.objects.bulk_create(turns)
    return sessions


def train_behavior(index):
    call_command("shopsearch_train", "behavior", stdout=(output := io.StringIO()))
    return output.getvalue(), load_shop_profile(index, get_catalog(index))


def test_attention_prior_is_learned_and_shown_to_staff(shop, admin_client):
    store_searches(shop, 120, COLOR_ONLY_SCALES)
    output, profile = train_behavior(shop)
    assert "trained behavior" in output
    assert np.argmax(profile.pick_model.attention_prior) == 1
    assert 27 < profile.seconds["pick"] < 30
    assert "held-out pick rose from" in admin_client.get("/admin/shopsearch/indexstate/").text


def test_fit_that_does_not_predict_better_is_not_activated(shop):
    store_searches(
        shop,
        60,
        np.array(DEFAULT_PROFILE.pick_model.block_scales[:1], np.float32) * [1, 1, 2, 1, 1],
    )
    output, profile = train_behavior(shop)
    assert "left unchanged" in output
    assert profile.pick_model == DEFAULT_PROFILE.pick_model


def test_too_few_searches_keep_the_default_model(shop):
    store_searches(shop, 10, COLOR_ONLY_SCALES)
    output, profile = train_behavior(shop)
    assert "Fitting likeness needs 40" in output
    assert profile.pick_model == DEFAULT_PROFILE.pick_model


def test_skipped_facet_loses_answer_rate(shop, api_client):
    catalog, name = get_catalog(shop), api_client.state["prompt"]["facet"]
    api_client.add_turn("skip")
    rate = train_behavior(shop)[1].estimate_answer_rate(catalog, name)
    assert rate < DEFAULT_PROFILE.estimate_answer_rate(catalog, name)


def test_refit_is_requested_daily_if_there_are_searches(shop):
    job = Job.objects.filter(kind=Job.Kind.BEHAVIOR, requested_at__isnull=False)
    job.update(requested_at=None)
    reconcile_indexes()
    assert not job.exists()
    store_searches(shop, 1, COLOR_ONLY_SCALES)
    reconcile_indexes()
    assert job.exists()
    train_behavior(shop)
    reconcile_indexes()
    assert not job.exists()


def test_preferences_reflect_attention_and_slow_answers(shop):
    session_ids = [session.pk for session in store_searches(shop, 2, COLOR_ONLY_SCALES)]
    preferences = infer_preferences(shop, get_catalog(shop), "", session_ids)
    assert np.argmax(preferences["attention_prior"]) == 1
    assert 1.5 < preferences["cost_factors"]["pick"] < 30 / DEFAULT_SECONDS["pick"]
    assert infer_preferences(shop, get_catalog(shop), "other scope", session_ids) == {}
