import json
from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from threadpoolctl import threadpool_limits

from shopsearch.conf import settings
from shopsearch.core.evaluation.methods import (
    DEFAULT_METHODS,
    LEARNED_METHOD,
    METHOD_DESCRIPTIONS,
    MethodFactory,
    compare_methods,
)
from shopsearch.core.evaluation.reference import load_reference_users
from shopsearch.core.evaluation.report import format_table, plot_curves
from shopsearch.core.simulation.user import SimulatedUser
from shopsearch.index import get_index
from shopsearch.management.base import IndexCommand
from shopsearch.serving.policy import load_active_policy
from shopsearch.training import policy
from shopsearch.training.user_simulator import UserSimulator

DEFAULT_EPISODE_COUNT = 300


class Command(IndexCommand):
    help = "Compare methods on simulated users. Trains those that need it, but activates no model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_option, add_file = (
            parser.add_argument,
            partial(parser.add_argument, type=Path, metavar="FILE"),
        )
        add_option(
            "--methods",
            nargs="+",
            type=str.lower,
            choices=METHOD_DESCRIPTIONS,
            default=DEFAULT_METHODS,
            metavar="METHOD",
            help="; ".join(f"{name}: {text}" for name, text in METHOD_DESCRIPTIONS.items()),
        )
        add_option("--seed", type=int, default=0)
        episodes_help = f"Episodes per method. Default: {DEFAULT_EPISODE_COUNT}, or 3 per sketch."
        add_option("--searches", type=int, help=episodes_help)
        add_option("--careless", type=float, default=0, help="The probability of a random answer.")
        add_file("--json", help="Output file for all metrics and curves.")
        add_file("--plot", help="Output image of the curves. Default: --json with a .png suffix.")
        add_file("--perception", help="CSV of the reference user's perceived features.")
        add_file("--sketches", help="CSV that lists the reference user's sketches.")
        add_option("--split", default="test", help="The split of --sketches to use.")

    def handle(self, *args: Any, **options: Any) -> None:
        plot_path = options["plot"] or (options["json"] and options["json"].with_suffix(".png"))
        _validate_options(options, plot_path)
        simulator = UserSimulator(get_index(options["index"]), options["seed"])
        if not (users := _create_users(simulator, options)):
            raise CommandError("No product has a readable image, so there are no targets.")
        if lapse_rate := options["careless"]:
            users = [replace(user, lapse_rate=lapse_rate) for user in users]
        factory = MethodFactory(
            lambda: (
                simulator.create_population("train"),
                simulator.create_population("validation"),
            ),
            load_active_policy(simulator.index, simulator.catalog),
            settings.PROMPTS,
            replace(policy.TRAINER_CONFIG, seed=options["seed"]),
        )
        with threadpool_limits(1):
            methods = {}
            for name in options["methods"]:
                self.stderr.write(f"{name}: {METHOD_DESCRIPTIONS[name]}", str)
                methods[name] = factory.create_method(name)
            summary = compare_methods(
                simulator.filtered_set, users, methods, simulator.profile
            ).summarize(LEARNED_METHOD)
        self.stdout.write(f"Found by {len(users)} simulated shoppers, within:")
        self.stdout.write(format_table(summary, LEARNED_METHOD))
        if options["json"]:
            header = {"seed": options["seed"], "products": simulator.filtered_set.group_count}
            options["json"].write_text(json.dumps(header | {"methods": summary}, indent=1))
        if plot_path:
            plot_curves(summary, plot_path)


def _create_users(simulator: UserSimulator, options: dict[str, Any]) -> list[SimulatedUser]:
    if not options["perception"]:
        count = options["searches"] or DEFAULT_EPISODE_COUNT
        population = simulator.create_population("test", count)
        return list(map(population.get_user, range(count))) if population.sketches else []
    paths = options["perception"], options["sketches"]
    selection = {"split": options["split"], "seed": options["seed"], "limit": options["searches"]}
    try:
        return load_reference_users(simulator.catalog, *paths, simulator.encode_sketch, **selection)
    except ValueError as error:
        raise CommandError(str(error)) from error


def _validate_options(options: dict[str, Any], plot_path: Path | None) -> None:
    if bool(options["perception"]) != bool(options["sketches"]):
        raise CommandError("--perception and --sketches must be given together.")
    if options["seed"] < 0 or (options["searches"] is not None and options["searches"] < 1):
        raise CommandError("--seed must be 0 or more, and --searches 1 or more.")
    if not 0 <= options["careless"] <= 1:
        raise CommandError("--careless must be between 0 and 1.")
    for path in filter(None, (options["json"], plot_path)):
        if not path.parent.is_dir():
            raise CommandError(f"The directory {path.parent} does not exist.")
