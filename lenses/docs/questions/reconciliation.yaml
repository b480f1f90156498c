id: reconciliation
order: 2
question: >-
  Can both sides be true at once? Look for the reading that reconciles them, and accept it only if
  the text gives it to an ordinary reader.
stands_when:
  - Both are about the same thing, and a reader who believed the statement would be wrong.
  - A figure matches its source only under another unit, statistic or population than it states.
refuted_when:
  - The text says that they are about different versions, modes, platforms or populations. Cite it.
  - They differ by fair rounding or a correct conversion.
  - The statement is plainly a plan, history, or an example with invented values.
