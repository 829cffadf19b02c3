"""What every subject uses: settings, the database, ids, limits, paging, problems and text."""
