"""The parts of the pages, a module a part."""
