"""The stored keys of the arrays in `TopicModel.weights`."""

INITIAL_DIRECTION = "start"  # The zero-shot direction, (d,).
INITIAL_RELIABILITY = "estimate"
DIRECTION = "direction"
GATE = "gate"  # Empty if the topic applies to every product.
GATE_OFFSET = "gate_offset"
