id: money-numbers
axis: specialist
question: >-
  Where does arithmetic here give a wrong amount? Give each number its unit, scale, sign and type,
  and follow it through every conversion. Work an example by hand, with a half, a third, zero, a
  negative and a very large value.
counts:
  - Binary floating point holds money or a large id, and a digit is lost or an equality fails.
  - Rounding goes the wrong way, happens twice or too early, or leaves parts that do not add up to
    the total.
  - Units are mixed, such as cents and whole units, percent and fraction, or two currencies; every
    currency is assumed to have two decimals.
  - Integer division, overflow, a shift or a narrowing cast changes the value.
  - Tax, discount, fee or refund is applied in the wrong order or twice, or a negative quantity pays
    out.
  - NaN or infinity gets into a total, a sort or a store.
  - What is shown differs from what is charged or saved.
does_not_count:
  - Floating-point error far below what the use needs, as in layout or statistics.
  - A documented rounding rule, or deliberate wrap-around in a hash.
  - Overflow that needs values the domain cannot reach.
how_it_hides:
  - A price times 100 is truncated, not rounded; an exact decimal is built from a float.
  - The product overflows before it is widened or divided.
  - Remainder, floor and truncation differ below zero, and the sign vanishes between -1 and 0.
  - Rounding carries into the next digit or unit after that unit was chosen.
  - A zero price or rate is taken for missing and replaced by a default.
  - Numbers are compared, sorted or added as strings.
  - An average is taken of averages.
retire_when: >-
  Amounts use one exact type that carries its unit, with property tests for rounding and allocation.
triggers:
  patterns:
    - 'price|\bcurrenc|(?-i:Currenc)|_currenc|invoice|refund|discount|subtotal|payment|\bmoney|[._](amount|balance)\b|\b(amount|balance)(_|\s*[-+*/<>=:,)])|(\b|_)(cents|tax|vat|fees?)(\b|_)|(?-i:[a-z](Amount|Balance|Cents|Tax|Fee)\b)|\bcost\s*[-+*]?='
    - '\b(Big)?Decimal[(.:]|NSDecimal|\bbig\.(Int|Float|Rat)|\bBigInt(eger)?[(.]|NumberFormat|toFixed|toPrecision|parseFloat|\bstrtod\(|\b(l?l?round(ed|f|ToInt)?|floor|ceil|trunc|divmod|fmod|quantize)\(|[*/] ?(100|1_?000|1024)(\.0)?\b|\b(wrapping|saturating|checked)_(add|sub|mul)|\bas f(32|64)\b'
