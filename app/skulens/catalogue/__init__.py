"""SKUs, their references and assortments. Every write goes through `state.editing`."""
