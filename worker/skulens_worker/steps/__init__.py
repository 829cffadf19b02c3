"""The steps that several job kinds share."""
