"""Everything that needs torch: loading backbones and exporting them as bundles. It has no public names."""
