id: payload-parsing
axis: specialist
question: >-
  Where does this code misread, or wrongly write, a message or format that the other side is
  entitled to use? Find the producer, schema or specification and compare field by field. Try each
  field absent, null, empty, repeated and of a newer kind, and follow the result to where it is
  stored.
counts:
  - A field that some responses omit becomes a default, and then overwrites good data in a cache or
    record.
  - The two sides differ on a name, type, unit, nesting or encoding.
  - One unknown enum value or bad element discards the whole list or stream.
  - Valid input is rejected or misread, or malformed input yields a plausible value.
  - Writing and reading back changes the value, through quoting, escaping, large integers or dropped
    zero values.
  - Framing is wrong, as when one read is taken for one message, or later pages are never fetched.
does_not_count:
  - A clear rejection of input that the format forbids.
  - A shape that the producer provably never sends, or a part of the format that is documented as
    unsupported.
how_it_hides:
  - One model serves list, detail, update and push payloads, which carry different fields.
  - A cast or lenient decoder checks nothing, so a misspelt key is simply always empty.
  - Absent, null, zero and false collapse into one, though a partial update needs them apart.
  - A split on a delimiter meets that delimiter inside a value or quotes.
  - Unescaping is done twice, or in the wrong order; an escape or CRLF straddles two chunks.
  - The parser stops at a valid prefix and ignores the rest.
  - An error body or empty reply is decoded as a success.
retire_when: >-
  Both sides are generated from one schema, and hand-written parsers have round-trip and fuzz tests.
triggers:
  patterns:
    - '\b(json5?|ya?ml|toml|tomllib|xml|csv|msgpack|cbor|orjson)(\.|::|_)(parse|(safe_)?load|decode|(new)?decoder|(dict|new)?reader|from_)|\.json(<.*>)?\(\)|\bjson:"|unmarshal|deseriali[sz]e|serde_|protobuf|\bfrom_?(json|dict|bytes|xml|wire)\b'
    - '\b(De)?codable\b|CodingKeys|JSON(Decoder|Serialization|Object|Node)|ObjectMapper|\b(gson|moshi)\b|@(Json\w+|Serial\w+)|\bcJSON|nlohmann|model_validate|\.safeParse\('
    - '\bstruct\.unpack|\bunpack(_from)?\(|ByteBuffer|DataView|(Big|Little)Endian|from_[bl]e_bytes|\b(ntoh[sl]|sscanf|strtok(_r)?)\(|\bpayload(\[|\.\w)'
    - '\b(def|fn|func|fun|function) (\([^)]*\) )?_?(parse|decode|unescape|unquote|tokeni[sz]e)|(class|struct|type|impl) \w*(parser|decoder|lexer|tokenizer)\b|^\s*(\w+[ *&]+)+\w*(parse|decode)\w*\([^;\n]*\)[\w ,]*\s*\{|\bconst (parse|decode)\w* = (async )?\('
