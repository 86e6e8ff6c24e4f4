#pragma once

/* `pmusysd --inspect events [WORD]` and `pmusysd --inspect doctor`: the halves of `pmusys list` and
 * `pmusys doctor` that need the daemon's code, but no running daemon. Writes one JSON object to standard
 * output, which after a failure is {"error": {"code", "message"}}, and returns the exit status. */
int inspect_main(char *const *words);
