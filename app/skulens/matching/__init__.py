"""Open-set nearest-neighbour classification: from a crop's embedding to ranked SKUs, confidences and a status.

Read it in the order in which a lookup uses it:

1. `metric` maps embeddings into a space in which pictures of one SKU lie close together.
2. `ranker` gives each SKU a *logit*, from the crop's cosines to its nearest reference and to its centroid.
3. `index` finds the SKUs with the highest logits without scoring them all, and returns a `shortlist`.
4. `second_look` compares the crop's pixels with those of the best SKUs, and adds to their logits.
5. `confidence` turns the best logits into the probability of each SKU, and of none of them.
6. `matcher` holds all those fitted parts, weighs an assortment by `assortments`, and decides the status.

`calibration` fits those parts to a catalogue, and `skulens.recognition` joins them into a pipeline. Arrays go in and
arrays come out: nothing here knows of the database, HTTP or torch.

A *reference* is a picture of a SKU in the catalogue. Its *kind* is *packshot*, a studio picture, or *store photo*, a
crop from a shelf. An *assortment* is the SKUs that one store carries. A *stranger* is a product that is not in the
catalogue. A *logit* is an unnormalised score, which only the confidence model turns into a probability.
"""
