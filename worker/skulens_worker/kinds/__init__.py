"""One file a job kind. Its `run` takes a `Context` and the job's parameters by name, and returns an `Outcome`."""

# Each kind's module, which is imported only for a job of that kind: torch takes seconds.
KINDS = {
    "export": "export",
    "import": "import_catalogue",
    "export-catalogue": "export_catalogue",
    "add-dataset": "add_dataset",
    "train": "train",
    "sweep": "sweep",
    "evaluate": "evaluate",
    "improve": "improve",
    "calibrate": "calibrate",
    "add-model": "add_model",
    "activate": "activate",
    "export-index": "export_index",
}
