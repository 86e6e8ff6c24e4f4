#include "daemon/config/build.h"

#include <string.h>

#include "lib/util/buffer.h"

/* Writes a line that reads back as the same words. */
static void write_setting(const Setting *setting, const StringList *words, Buffer *text) {
    buffer_printf(text, "%s=", setting->name);
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const bool plain =
            !strpbrk(word, " \t;") && !strchr("#\"'", word[0]) && !strchr("\\\"'", word[strlen(word) - 1]);
        const char *quote = plain ? "" : strchr(word, '"') ? "'" : "\"";
        buffer_printf(text, "%s%s%s%s", i > 0 ? "," : "", quote, word, quote);
    }
    buffer_add(text, "\n");
}

/* `spec` is NULL for [Daemon]. */
static int build_setting(const Setting *setting, const DraftValue *value, Config *config, ProfileSpec *spec,
                         Buffer *text, Error *error) {
    CLEANUP(string_list_done) StringList fallback = {0};
    const StringList *words = &value->words;

    if (words->count == 0 && !(value->origin.file && (setting->flags & SETTING_EMPTY))) {
        if (string_list_split(&fallback, setting->fallback, ",") < 0)
            return error_no_memory(error);
        words = &fallback;
    }
    write_setting(setting, words, text);

    int r = setting_store(setting, words, config, spec, error);
    /* Lines that are each right can be wrong together. Checking after every key finds the one to name. */
    if (r >= 0 && spec && value->origin.file)
        r = profile_spec_check(spec, error);
    if (r >= 0 || !value->origin.file)
        return r;
    error_prefix(error, "%s: ", setting->name);
    return origin_blame(&value->origin, r, error);
}

static int build_section(const DraftSection *section, Config *config, ProfileSpec *spec, Buffer *text,
                         Error *error) {
    int r = 0;

    for (size_t i = 0; r >= 0 && i < SETTINGS_COUNT; i++)
        if (!spec == !(settings[i].flags & SETTING_PROFILE))
            r = build_setting(&settings[i], &section->values[i], config, spec, text, error);
    return r;
}

int build_config(const Draft *draft, Config **ret, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    CLEANUP(config_freep) Config *config = calloc(1, sizeof(Config));
    if (!config)
        return error_no_memory(error);
    config->group = GID_NONE;

    buffer_add(&text, "[Daemon]\n");
    int r = build_section(&draft->daemon, config, NULL, &text, error);
    for (size_t i = 0; r >= 0 && i < draft->n_profiles; i++) {
        ProfileSpec *spec = &config->profiles[config->n_profiles++];

        profile_spec_init(spec, draft->profiles[i].name);
        spec->configured = true;
        buffer_printf(&text, "\n[Profile %s]\n", spec->name);
        r = build_section(&draft->profiles[i], config, spec, &text, error);
    }
    if (r < 0)
        return r;

    config->text = buffer_take(&text);
    if (!config->text)
        return error_no_memory(error);
    *ret = TAKE_PTR(config);
    return 0;
}
