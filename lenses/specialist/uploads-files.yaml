id: uploads-files
axis: specialist
question: >-
  Where does reading, writing, uploading or unpacking a file go wrong for an unusual name, size or
  moment? Follow one file from where its name and bytes come from to where they end up, and
  interrupt it at each step.
counts:
  - A supplied name, archive entry or link leads outside the intended folder.
  - Two files get one name, so one overwrites or is served for the other.
  - A partial write or transfer is left under the final name, or is later taken as complete.
  - A record points to a file that failed to arrive, or the old file goes before the new one is
    safe.
  - The declared type or size is trusted, or the limit is checked only after everything is in
    memory.
  - Bytes are changed by text mode, wrong chunk offsets, or overwriting without truncating.
  - A private file becomes readable by others, or a replacement loses its permissions.
does_not_count:
  - A path that the local user chose, with their own rights.
  - An I/O error that reaches the caller and leaves nothing damaged.
  - A platform that the project does not support.
how_it_hides:
  - Joining with an absolute path discards the base; a prefix test also accepts a sibling folder.
  - The stream was read once for a hash, type or first attempt, and never rewound.
  - Names have spaces, several dots, no extension, a percent sign, or differ only in case.
  - A file URL is used as a path, or a temporary path is stored for later.
  - A rename crosses file systems, or happens before the flush.
  - A resumed download appends, though the server sent the whole file.
  - The image is converted, but keeps its old type or loses its orientation.
retire_when: >-
  All file access goes through one storage layer that is tested with hostile names and interrupted
  writes.
triggers:
  patterns:
    - 'upload|multipart|form-?data|content-disposition|\bmulter\b|presigned|put_?object|send_?file|ServeFile|download\w*\(|\b(zip|tar)(file|entry|archive|inputstream|\.(new|open)?reader)|extractall'
    - '\bopen\([^)\n]*["''][rwax][bt+]*["'']|\bwith open\(|\.write_(text|bytes)\(|\bshutil\.|\btempfile\b|mk[sd]temp|\bos\.(rename|replace|remove|unlink|walk|makedirs|open|create|mkdir|chmod)\w*\(|filepath\.(Join|Walk)|(read|write|copy|append)_?File(Sync)?\('
    - '\bfs(\.|::)\w+\(|create(Read|Write)Stream|FileReader|\bFile(::|\.)(open|create|write|read|delete|move)|OpenOptions|File(Input|Output)?Stream|FileWriter|(?-i:\bFiles\.\w+\(|\bFile\()|FileManager|FileHandle\b|\.write\(to|contentResolver|\b(fopen|fwrite|openat|unlink|file_put_contents)\(|\b[io]?fstream\b|filesystem::|O_CREAT'
