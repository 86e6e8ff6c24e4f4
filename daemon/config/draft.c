#include "daemon/config/draft.h"

#include <ctype.h>
#include <string.h>

#include "daemon/config/ini.h"
#include "lib/util/nearest.h"
#include "lib/util/text.h"

#define bad_config(error, ...) error_set(error, EINVAL, "bad-config", __VA_ARGS__)

int origin_blame(const Origin *origin, int r, Error *error) {
    if (origin->line > 0)
        return error_set(error, -r, "bad-config", "%s:%u: %s", origin->file, origin->line, error->message);
    return error_set(error, -r, "bad-config", "%s: %s", origin->file, error->message);
}

static void section_done(DraftSection *section) {
    for (size_t i = 0; i < SETTINGS_COUNT; i++)
        string_list_done(&section->values[i].words);
}

void draft_done(Draft *draft) {
    section_done(&draft->daemon);
    for (size_t i = 0; i < draft->n_profiles; i++)
        section_done(&draft->profiles[i]);
}

static int open_profile(Draft *draft, const char *name, DraftSection **ret, Error *error) {
    if (!*name)
        return bad_config(error, "[Profile] needs a name, as in [Profile default]");
    const int r = profile_name_check(name, error);
    if (r < 0)
        return r;

    DraftSection *section = draft->profiles;
    while (section < draft->profiles + draft->n_profiles && strcasecmp(section->name, name) != 0)
        section++;

    if (section == draft->profiles + PROFILES_MAX)
        return bad_config(error, "profile '%s' is one too many: at most %d run at once, 'default' among them",
                          name, PROFILES_MAX);
    if (section == draft->profiles + draft->n_profiles) {
        snprintf(section->name, sizeof(section->name), "%s", name);
        draft->n_profiles++;
    } else if (strcmp(section->name, name) != 0) {
        return bad_config(
            error, "profile '%s' differs from '%s' only in letter case. Spell them alike, or rename one",
            name, section->name);
    }
    *ret = section;
    return 0;
}

static int open_section(Draft *draft, char *title, DraftSection **ret, Error *error) {
    char *rest = title;
    const char *kind = strsep(&rest, " \t");
    const char *name = rest ? text_trim(rest) : "";

    if (strcasecmp(kind, "Profile") == 0)
        return open_profile(draft, name, ret, error);
    if (strcasecmp(kind, "Daemon") == 0) {
        *ret = &draft->daemon;
        return *name ? bad_config(error, "[Daemon] takes no name, but has '%.64s'", name) : 0;
    }

    Nearest nearest = nearest_start(kind);
    nearest_offer(&nearest, "Daemon");
    nearest_offer(&nearest, "Profile");
    return bad_config(error, "unknown section '%.64s'%s; the sections are [Daemon] and [Profile NAME]", kind,
                      nearest_hint(&nearest));
}

static int read_words(const Setting *setting, const char *text, StringList *words, Error *error) {
    const int r = ini_split_words(text, words, error);
    if (r < 0)
        return r;
    if (words->count > 1 && !(setting->flags & SETTING_LIST))
        return bad_config(error, "'%.64s' must be one value, with no comma or space in it", text);

    for (size_t i = 0; (setting->flags & SETTING_ANY_CASE) && i < words->count; i++)
        for (char *c = words->items[i]; *c; c++)
            *c = (char)tolower((unsigned char)*c);
    /* Each line is tried alone, so that an error has the line of its cause, and an overridden line is no
     * less checked. */
    return setting_try(setting, words, error);
}

static int assign(DraftSection *section, const Setting *setting, const char *text, const Origin *origin,
                  Error *error) {
    CLEANUP(string_list_done) StringList words = {0};
    DraftValue *value = &section->values[setting - settings];

    const int r = read_words(setting, text, &words, error);
    if (r < 0) {
        error_prefix(error, "%s: ", setting->name);
        return r;
    }

    if (words.count == 0 || !(setting->flags & SETTING_LIST) || origin->line == 0) {
        string_list_done(&value->words);
        value->negated = false;
    }
    if ((setting->flags & SETTING_NEGATES) && value->negated)
        return bad_config(error, "%s: the '!' of %s:%u would take these away too. Use Exclude= there",
                          setting->name, value->origin.file, value->origin.line);
    for (size_t i = 0; i < words.count; i++)
        if (string_list_add(&value->words, words.items[i]) < 0)
            return error_no_memory(error);
    value->negated = strchr(text, '!');
    value->origin = *origin;
    return 0;
}

static int read_assignment(const Draft *draft, DraftSection *section, const IniEntry *entry,
                           const Origin *origin, Error *error) {
    const Setting *setting;

    const int r = setting_find(entry->key, &setting, error);
    if (r < 0)
        return r;

    const bool of_profile = setting->flags & SETTING_PROFILE;
    if (!section || of_profile == (section == &draft->daemon))
        return bad_config(error, "%s= belongs under %s", setting->name,
                          of_profile ? "[Profile default] or another [Profile NAME]" : "[Daemon]");
    return assign(section, setting, entry->value, origin, error);
}

int draft_read(Draft *draft, const char *file, const char *text, size_t length, Error *error) {
    CLEANUP(ini_reader_done) IniReader reader = {.next = text, .end = text + length};
    DraftSection *section = NULL;

    for (;;) {
        IniEntry entry;
        int r = ini_read(&reader, &entry, error);
        if (r == 0)
            return 0;

        const Origin origin = {.file = file, .line = reader.line};
        if (r > 0 && entry.section)
            r = open_section(draft, entry.section, &section, error);
        else if (r > 0)
            r = read_assignment(draft, section, &entry, &origin, error);
        if (r < 0)
            return origin_blame(&origin, r, error);
    }
}

int draft_override(Draft *draft, const char *assignment, Error *error) {
    static const Origin origin = {.file = "--set"};
    AUTO_FREE char *copy = strdup(assignment);
    const Setting *setting;
    IniEntry entry;

    int r = copy ? ini_split_assignment(copy, &entry, error) : error_no_memory(error);
    if (r >= 0)
        r = setting_find(entry.key, &setting, error);
    if (r >= 0)
        r = assign(setting->flags & SETTING_PROFILE ? &draft->profiles[0] : &draft->daemon, setting,
                   entry.value, &origin, error);
    return r < 0 ? origin_blame(&origin, r, error) : 0;
}
