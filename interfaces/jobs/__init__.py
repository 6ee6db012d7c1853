"""Work that outlives the request that started it, so that a closed tab loses nothing."""
