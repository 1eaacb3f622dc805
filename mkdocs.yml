site_name: hiclear
site_description: TADs, compartments and their changes, from Hi-C maps with few reads
site_dir: build/site
use_directory_urls: false  # so that the site also opens from the disk

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host

extra_css: [site.css]

exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false  # keys of **options; tests/test_api.py checks them against the signature
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_source: false
            separate_signature: true
            line_length: 88
            members_order: source
            filters: ["!^_", "!^(read|write_files?)$"]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Glossary: glossary.md
  - Commands:
      - Quality control: qc.md
      - Boundaries and TADs: outputs.md
      - Loops: loops.md
      - Comparing conditions: compare.md
      - Compartments: compartments.md
      - Denoising: denoising.md
      - Single cells: cells.md
      - Genes and peaks: annotation.md
      - Figures: figures.md
      - The report: report.md
      - Gallery: gallery.md
      - Many samples, workflows and clusters: cluster.md
      - Regulatory elements: elements.md
      - General networks: networks.md
      - Scoring: evaluate.md
  - Reference:
      - Input formats: formats.md
      - Checks on a map: checks.md
      - Coming from other tools: switching.md
      - Python API: api.md
  - Background:
      - Method: method.md
      - The paper: paper.md
      - Accuracy: accuracy.md
      - Performance: performance.md
      - Development: development.md
