# Real text in many languages, for `./dev tokenizers` and the race on sentences. It takes 3.6 GB.
channels:
  - conda-forge
dependencies:
  - nltk_data
