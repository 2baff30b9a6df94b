"""Training, serving and evaluating the prompt policy."""

import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from matplotlib.figure import Figure
from PIL import Image

from catalog.models import Product
from shopsearch.core.dialogue import POLICY_FORMAT, LearnedPolicy
from shopsearch.core.rl.trainer import PolicyTrainer, PolicyTrainingConfig
from shopsearch.core.simulation import population
from shopsearch.jobs.runner import JobOutcome
from shopsearch.models import (
    Session,
    Turn,
)
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.serving.policy import POLICY_ARTIFACT, POLICY_REPORT_ARTIFACT, load_active_policy
from shopsearch.storage.artifacts import save_artifact
from shopsearch.storage.index_state import load_index_state
from shopsearch.training import policy

SESSIONS_URL = "/search/api/v1/sessions/"
SHORT_CONFIG = PolicyTrainingConfig(
    epoch_count=2, max_epoch_episodes=15, max_validation_episodes=8, gradient_steps=60
)


@pytest.fixture(autouse=True)
def _use_short_training(monkeypatch):
    monkeypatch.setattr(policy, "TRAINER_CONFIG", SHORT_CONFIG)
    for split in population.TARGET_COUNTS:
        monkeypatch.setitem(population.TARGET_COUNTS, split, 3)


def get_active_policy(shop):
    return load_active_policy(shop, get_catalog(shop))


class PausingContext:
    """A `JobContext` that requests a pause on two of every ten checks."""

    check_count = 0

    def report_progress(self, done_count, total_count, message=""):
        assert 0 <= done_count <= total_count

    def should_pause(self):
        self.check_count += 1
        return self.check_count % 10 in (0, 2)


def run_command(*arguments):
    call_command(*arguments, stdout=(output := io.StringIO()), stderr=io.StringIO())
    return output.getvalue()


@pytest.mark.parametrize("has_improved", [True, False])
def test_policy_is_activated_only_if_it_improves(shop, admin_client, monkeypatch, has_improved):
    assert "untrained rule is live. Policy training has not" in run_command("shopsearch_status")
    monkeypatch.setattr(PolicyTrainer, "has_improved", has_improved)
    output = run_command("shopsearch_train", "policy")
    assert (get_active_policy(shop) is not None) == has_improved
    assert ("trained policy" in output) == has_improved

    kind = POLICY_ARTIFACT if has_improved else POLICY_REPORT_ARTIFACT
    baseline, *epochs = load_index_state(shop).artifacts[kind]["meta"]["validation"]
    page = admin_client.get(reverse("admin:shopsearch_indexstate_changelist")).text
    for text in (output, run_command("shopsearch_status"), page):
        assert ("learned policy is live" if has_improved else "untrained rule is live") in text
        assert f"{max(epochs):.4f}, against {baseline:.4f}" in text
    report = json.loads(run_command("shopsearch_status", "--json"))[0]
    assert report["policy"]["live"] == ("learned" if has_improved else "rule")


def test_status_reports_a_rejected_retraining_and_a_lost_file(shop, shop_directory, monkeypatch):
    for has_improved in (True, False):
        monkeypatch.setattr(PolicyTrainer, "has_improved", has_improved)
        output = run_command("shopsearch_train", "policy")
    assert "no new policy model went live. The learned policy is live" in output
    assert "was rejected" in output
    (shop_directory / "search" / load_index_state(shop).artifacts[POLICY_ARTIFACT]["file"]).unlink()
    assert "rule is live. The learned policy's file is missing" in run_command("shopsearch_status")


def test_no_model_is_reported_as_trained_for_a_small_catalog_without_images(db, shop_directory):
    Product.objects.bulk_create(Product(id=f"p{n}", group=f"g{n}", title="Clog") for n in range(3))
    run_command("shopsearch_index")
    output = run_command("shopsearch_train")
    assert output.count("model went live") == 4
    assert ": trained" not in output
    for text in (output, run_command("shopsearch_status")):
        assert "too few products (3; it needs more than" in text


def test_paused_training_finishes_and_uses_measured_response_times(shop, monkeypatch):
    monkeypatch.setattr(PolicyTrainer, "has_improved", True)
    session = Session.objects.create(index=shop.name)
    Turn.objects.bulk_create(
        Turn(
            session=session, number=n, kind="pick", prompt_kind="pick", elapsed_seconds=5, input={}
        )
        for n in range(1, 41)
    )
    context, slice_count = PausingContext(), 1
    while policy.run(shop, context) is JobOutcome.PAUSED:
        slice_count += 1
    assert 5 < slice_count < 20
    assert (
        get_active_policy(shop).seconds["pick"],
        get_active_policy(shop).seconds["question"],
    ) == (5, 9)


def test_sessions_use_the_active_policy(shop, client, monkeypatch):
    monkeypatch.setattr(PolicyTrainer, "has_improved", True)
    call_command("shopsearch_train", "policy", verbosity=0)
    trained_policy: LearnedPolicy = get_active_policy(shop)
    sketch_biased_weights = {
        **trained_policy.weights,
        "4.bias": trained_policy.weights["4.bias"] + [99, 0, 0, 0, 0],
    }
    encoder_id, meta = get_catalog(shop).encoder_id, {"seconds": trained_policy.seconds}
    save_artifact(shop, POLICY_ARTIFACT, encoder_id, POLICY_FORMAT, sketch_biased_weights, meta)
    state = client.post(SESSIONS_URL, {}, "application/json").json()
    assert state["prompt"]["kind"] == "sketch"
    state = client.post(f"{SESSIONS_URL}{state['id']}/turns/", {"kind": "skip"}, "application/json")
    assert state.json()["prompt"]["kind"] != "sketch"


def test_evaluation_prints_writes_and_plots_every_method(shop, tmp_path, capsys, monkeypatch):
    saved_figures, save_figure = [], Figure.savefig

    def record_figure(figure, *args, **kwargs):
        saved_figures.append(figure)
        save_figure(figure, *args, **kwargs)

    monkeypatch.setattr(Figure, "savefig", record_figure)
    call_command("shopsearch_evaluate", "--searches=4", f"--json={tmp_path / 'run.json'}")
    methods = json.loads((tmp_path / "run.json").read_text())["methods"]
    assert list(methods) == ["ws", "prr", "sk_prr", "paper", "learned_3", "rule", "learned"]
    assert "pick" not in methods["learned_3"]["prompts"]
    assert methods["rule"]["percentile_by_turn"][-1] > 0.8
    [figure] = saved_figures
    for line, method in zip(figure.axes[0].lines, methods.values(), strict=True):
        assert list(line.get_ydata()) == method["found_by_second"]
    assert Image.open(tmp_path / "run.png").format == "PNG"
    table_rows = capsys.readouterr().out.splitlines()[2:]
    for row, (name, method) in zip(table_rows, methods.items(), strict=False):
        assert row.startswith(f"{name} ")
        assert f"{method['area']['mean']:.3f} (" in row
    assert len(table_rows) > len(methods)
    assert get_active_policy(shop) is None


def test_reference_user_is_loaded_from_files(shop, shoes, tmp_path):
    def run_evaluation(listed_shoes):
        with (tmp_path / "perception.csv").open("w", newline="") as file:
            lines = [[s.product_id, s.heel / 3, s.heel / 10, s.shaft / 20] for s in listed_shoes]
            csv.writer(file).writerows([["id", "high-heeled", "look_0", "look_1"], *lines])
        files = [
            f"--{n}={tmp_path / f}"
            for n, f in [
                ("perception", "perception.csv"),
                ("sketches", "sketches.csv"),
                ("json", "run.json"),
            ]
        ]
        call_command("shopsearch_evaluate", *files, "--methods", "sk_prr")
        return json.loads((tmp_path / "run.json").read_text())["methods"]["sk_prr"]

    shoes[0].image.save(tmp_path / "a.png")
    (tmp_path / "sketches.csv").write_text(
        f"sketch,product,split\na.png,{shoes[0].product_id},test\n"
    )
    assert run_evaluation(shoes)["searches"] == 3
    with pytest.raises(CommandError, match="lacks 1 of the shop's products"):
        run_evaluation(shoes[:-1])
