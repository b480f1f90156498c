id: effect
order: 2
question: >-
  Is the ruling right about what really happens? Start where a user or the test runner starts, follow
  the calls to what the statement describes, and compare with the records under <checks>/.
method:
  - Behaviour that no entry point reaches, or whose result is thrown away, is not delivered. A
    library's public API is an entry point.
  - A gate's run outweighs a reading of the code, as far as that run goes.
  - Comments and docstrings are blanked for you. Do not hold their absence against a statement.
blank_comments: true
