id: substance
order: 1
question: >-
  Is the ruling right about what the repository holds? Check each name, number and "all" in the
  statement, and put two different concrete inputs through any code that it describes.
method:
  - A result that does not depend on the input is not computed, and a branch that raises or passes is
    not implemented.
  - For a test, name a wrong implementation that it would catch. If there is none, it tests nothing.
  - For a reason why something could not be done, look for the data or code that is said to be lacking.
  - Before you agree that something is missing, search for it under other names.
