id: sides
order: 1
question: >-
  Does each side really say what the claim reports? Read the statement in its section, and the other
  side at its source: the whole passage, the code that really runs, or the data with its headings.
stands_when:
  - The document states it as present fact, and the other side gives something else.
  - What the statement names or cites does not exist, under any spelling that you searched for.
refuted_when:
  - The claim misreads the passage, the code or the data, or its sum is wrong.
  - The quoted code is overridden elsewhere, so that the product does what the document says.
  - The source is outside the repository or cannot be read, so nothing shows the statement false.
