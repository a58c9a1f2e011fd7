title: Multi-Frame Super-Resolution
author: the srlib developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, "**.ipynb_checkpoints"]
bibtex_bibfiles: [book/reference/references.bib]

execute:
  # A cache would publish stale numbers after a change to the library.
  execute_notebooks: force
  timeout: 300
  stderr_output: remove

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  home_page_in_navbar: false

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
    - sphinx_proof
    - sphinx-mathjax-offline
  local_extensions:
    assignments: book/_ext
    chapters: book/_ext
  config:
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    default_role: py:obj
    html_css_files: [book.css]
    html_static_path: [book/_static]
    html_theme_options:
      navbar_persistent: []  # otherwise the menu never opens on a phone
      use_download_button: true
    napoleon_use_ivar: true
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_ipywidgets_js: {}
    nb_merge_streams: true
    nb_mime_priority_overrides:
      - [html, application/vnd.jupyter.widget-view+json, null]
    nb_render_markdown_format: myst
