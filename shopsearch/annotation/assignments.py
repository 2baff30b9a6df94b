"""Assign items of one topic to one annotator, and record the answers."""

import random
from collections.abc import Iterable
from decimal import Decimal
from itertools import batched, count
from typing import Any

from django.db.models import Sum
from django.utils import timezone

from shopsearch.annotation.sampling import QuerySampler
from shopsearch.annotation.topics import lock_topic, mark_confirmed
from shopsearch.index import ProductIndex
from shopsearch.models import Annotator, Assignment, Judgement, Topic

_CANDIDATE_BATCH_SIZE = 4


def get_or_create_annotator(user: Any) -> Annotator:
    """A new `user` never inherits the annotator of a deleted user with the same name."""
    if annotator := Annotator.objects.filter(user=user).first():
        return annotator
    username = str(user.get_username())[:140]
    names = (username if suffix == 1 else f"{username} ({suffix})" for suffix in count(1))
    unused_name = next(name for name in names if not Annotator.objects.filter(name=name).exists())
    return Annotator.objects.get_or_create(user=user, defaults={"name": unused_name})[0]


def get_total_cost(topic: Topic) -> Decimal:
    total: Decimal = topic.judgements.aggregate(cost=Sum("cost", default=Decimal(0)))["cost"]
    return total


class AnnotationSession:
    def __init__(self, index: ProductIndex, topic: Topic, annotator: Annotator) -> None:
        self.index, self.topic, self.annotator = index, topic, annotator
        self._lookup: dict[str, Any] = {"topic": topic, "annotator": annotator}

    def is_within_budget(self) -> bool:
        budget = self.topic.budget
        return budget is None or get_total_cost(self.topic) + self.annotator.price <= budget

    def record_answer(self, first: str, second: str, answer: int | None) -> bool:
        """Record `answer` (None is a skip) for the assigned item.

        Return False and record nothing if `(first, second)` is not assigned or the budget is spent.
        """
        with lock_topic(self.topic):
            item = {"first": first, "second": second}
            assignment = Assignment.objects.filter(**self._lookup, **item).first()
            if assignment is None or not first or not self.is_within_budget():
                return False
            cost = 0 if answer is None else self.annotator.price
            Judgement.objects.create(
                **self._lookup, **item, is_random=assignment.is_random, answer=answer, cost=cost
            )
            assignment.first = assignment.second = ""
            assignment.save()
            mark_confirmed([self.topic])
        return True

    def get_last_judgement(self) -> Judgement | None:
        return Judgement.objects.filter(**self._lookup, is_assigned=True).order_by("pk").last()

    def undo_last_answer(self) -> bool:
        """Delete the annotator's last judgement and assign its item again."""
        with lock_topic(self.topic):
            if (judgement := self.get_last_judgement()) is None:
                return False
            self._save_assignment(judgement.first, judgement.second, judgement.is_random)
            judgement.delete()
        return True

    def assign_next_item(self, sampler: QuerySampler) -> dict[str, Any]:
        """Return the item's products by ID, in display order; empty if no item is available."""
        if not self.is_within_budget():
            return {}
        if assigned_products := self._resume_assignment():
            return assigned_products
        for items in batched(sampler.iter_items(), _CANDIDATE_BATCH_SIZE, strict=False):
            products = self._load_products(id_ for item in items for id_ in item.pair)
            for item in items:
                ids = [product_id for product_id in item.pair if product_id]
                if all(product_id in products for product_id in ids):
                    random.shuffle(ids)  # Removes the annotator's position bias.
                    with lock_topic(self.topic):
                        if assigned_products := self._resume_assignment():  # A concurrent request.
                            return assigned_products
                        self._save_assignment(ids[0], "".join(ids[1:]), item.is_random)
                    return {product_id: products[product_id] for product_id in ids}
        Assignment.objects.filter(**self._lookup).delete()
        return {}

    def _save_assignment(self, first: str, second: str, is_random: bool) -> None:
        item = {"first": first, "second": second, "is_random": is_random}
        Assignment.objects.update_or_create(**self._lookup, defaults=item)

    def _load_products(self, ids: Iterable[str]) -> dict[str, Any]:
        return self.index.get_products_by_id(self.index.get_queryset(), filter(None, ids))

    def _resume_assignment(self) -> dict[str, Any]:
        """Renew the unanswered assignment and return its products, unless one is now hidden."""
        assignments = Assignment.objects.filter(**self._lookup).exclude(first="")
        ids = list(filter(None, assignments.values_list("first", "second").first() or ()))
        if not ids or len(products := self._load_products(ids)) < len(ids):
            return {}
        assignments.update(seen_at=timezone.now())
        return {product_id: products[product_id] for product_id in ids}
