# Zensical reads this file.
site_name: KeyGen2Vec
use_directory_urls: false   # so that site/index.html opens without a server
docs_dir: build/manual      # manual/pages.py gathers it
theme:
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true, toc_depth: 3}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/typed]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: {warnings: false}
nav:
  - Home: index.md
  - Triage a tracker: guide.md
  - Questions: faq.md
  - Jobs: [data.md, languages.md, training.md, clusters.md, search.md, tags.md, triage.md, trackers.md, serving.md, long-jobs.md, facets.md]
  - Python: [integrations.md, exports.md, hub.md]
  - Results: [results.md, results/vectors.md, results/triage.md, results/clusters.md, results/search.md, results/tags.md, results/hub.md, benchmark/results.md, results/facets.md, benchmark.md, corpora.md]
  - Reference: [commands.md, api.md, settings.md, outputs.md, metric.md, changelog.md]
  - Inside: [architecture.md, how/reading.md, topic-vector.md, how/clusters.md, how/search.md, how/tags.md, how/facets.md]
