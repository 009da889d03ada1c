"""Titles, words, sentences, languages, markup and boilerplate."""
