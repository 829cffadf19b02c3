"""The fits that make a matcher from a catalogue's own references.

`folds` splits the store photos for cross-validation. `ranker_fit` fits the metric and, with `bias_fit`, the biases.
`confidence_fit` then fits the confidence to held-out lookups. Those lookups run the whole pipeline, so the function
that joins these steps is `skulens.recognition.fit.fit_matcher`.
"""
