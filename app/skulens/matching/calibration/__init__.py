"""The fits that make a matcher from a catalogue's own references.

`folds` splits the store photos for cross-validation. `ranker_fit` fits the metric and, with `bias_fit`, the biases.
`held_out_index` searches for the held-out photos. `reranker_fit` and `confidence_fit` fit the second look and the
confidence to those lookups, and `stranger_share` estimates the prior that the confidence needs. The lookups run the
whole pipeline, so the function that joins these steps is `skulens.recognition.fit.fit_matcher`.
"""
