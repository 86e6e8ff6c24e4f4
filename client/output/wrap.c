#include "client/output/wrap.h"

#include <string.h>

#include "client/output/format.h"
#include "lib/util/text.h"

#define TEXT_WIDTH_MIN 36U

bool wrap_has_room(const Output *output, size_t indent) {
    return output_width(output) >= indent + TEXT_WIDTH_MIN;
}

void wrap_print(Output *output, const char *text, size_t start, size_t indent) {
    const size_t width = output_width(output);
    AUTO_FREE char *inert = text_inert(text);
    size_t used = start;

    for (char *rest = inert, *word; (word = strsep(&rest, " "));) {
        const bool wrap = word != inert && used + 1 + text_columns(word) > width;
        if (wrap)
            fprintf(output->file, "\n%*s", (int)indent, "");
        else if (word != inert)
            fputc(' ', output->file);
        fputs(word, output->file);
        used = (wrap ? indent : used + (word != inert)) + text_columns(word);
    }
    fputc('\n', output->file);
}
