from shopsearch.models.index import (
    Change,
    ChangedGroup,
    EncodedPhoto,
    IndexedProduct,
    IndexState,
    PhotoFile,
    ProductPhoto,
)
from shopsearch.models.insight import DayTally, Insight, PastSearch
from shopsearch.models.jobs import Job, Lease
from shopsearch.models.merchandising import Preview, Rule, Synonym
from shopsearch.models.sessions import ArchivedTurn, Query, RequestCount, Session, Share, Turn
from shopsearch.models.sketches import SketchSheet
from shopsearch.models.teaching import (
    Annotator,
    AttributeTopic,
    ConceptTopic,
    Fit,
    JudgedProduct,
    Judgement,
    Lesson,
    Seat,
    Topic,
    Wording,
)

__all__ = [
    "Annotator",
    "ArchivedTurn",
    "AttributeTopic",
    "Change",
    "ChangedGroup",
    "ConceptTopic",
    "DayTally",
    "EncodedPhoto",
    "Fit",
    "IndexState",
    "IndexedProduct",
    "Insight",
    "Job",
    "JudgedProduct",
    "Judgement",
    "Lease",
    "Lesson",
    "PastSearch",
    "PhotoFile",
    "Preview",
    "ProductPhoto",
    "Query",
    "RequestCount",
    "Rule",
    "Seat",
    "Session",
    "Share",
    "SketchSheet",
    "Synonym",
    "Topic",
    "Turn",
    "Wording",
]
