"""Job handlers that each train one kind of model: `run(index, context) -> JobOutcome`."""
