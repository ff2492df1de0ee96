/* Reading a scenario's [state] sections. */
#include "disease.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double most_factor = 1000;
/* For rounding alone, since any real difference would swamp a rare outcome. */
static const double sum_tolerance = 1e-12;

static int find_state(const struct disease *disease, const char *name)
{
    for (int i = 0; i < disease->state_count; i++) {
        if (text_same_name(disease->states[i].name, name))
            return i;
    }
    return -1;
}

static int named_state(const struct disease *disease, config_section_t *section, const char *key,
                       const char *name)
{
    int state = find_state(disease, name);
    if (state < 0)
        config_reject(section, key, "there is no [state %s]", name);
    return state < 0 ? 0 : state;
}

/* "4", "3-6" or "3 to 6". */
static void read_days(struct state *state, config_section_t *section)
{
    static const char *const dashes[] = {"-", "\xE2\x80\x93", "to"};
    const char *text = config_text(section, "days", "");
    char *end = NULL;
    long least = strtol(text, &end, 10);
    long most = least;

    end += strspn(end, " ");
    for (size_t i = 0; i < sizeof(dashes) / sizeof(*dashes); i++) {
        if (strncmp(end, dashes[i], strlen(dashes[i])) == 0) {
            most = strtol(end + strlen(dashes[i]), &end, 10);
            break;
        }
    }
    if (*end != '\0' || least < 1 || most < least || most > MAX_DAYS) {
        config_reject(section, "days",
                      "days must be a whole number or a range such as 3-6, from 1 to %d, not '%s'",
                      MAX_DAYS, text);
        return;
    }
    state->least_days = least;
    state->most_days = most;
}

/* Cuts the share off "NAME SHARE". A name that stands alone has a share of 1. */
static double cut_share(const struct disease *disease, char *item)
{
    double share = 1;
    if (find_state(disease, item) >= 0)
        return 1;
    for (char *space = strchr(item, ' '); space; space = strchr(space + 1, ' ')) {
        if (config_parse_fraction(space + strspn(space, " "), &share)) {
            *space = '\0';
            return share;
        }
    }
    return 1;
}

static void read_branches(const struct disease *disease, struct state *state,
                          config_section_t *section)
{
    char *list = text_format("%s", config_text(section, "next", ""));
    char *rest = list;
    double sum = 0;

    while (rest && state->branch_count < MAX_STATES) {
        char *item = text_unquote(strsep(&rest, ","));
        sum += cut_share(disease, item);
        state->branches[state->branch_count++] =
            (struct branch){named_state(disease, section, "next", item), threshold_of(sum)};
    }
    state->branches[state->branch_count - 1].below = threshold_of(1);

    if (rest)
        config_reject(section, "next", "next may name at most %d states", MAX_STATES);
    if (fabs(sum - 1) > sum_tolerance)
        config_reject(section, "next", "the shares of the next states add up to %.12g%%, not 100%%",
                      100 * sum);
    free(list);
}

static void read_state(const struct disease *disease, struct state *state,
                       config_section_t *section)
{
    state->susceptibility = config_number(section, "susceptibility", 0, most_factor, 0);
    state->infectivity = config_number(section, "infectivity", 0, most_factor, 0);
    state->is_ill = config_flag(section, "ill", false);
    if (state->susceptibility > 0 && state->infectivity > 0)
        config_reject(section, "infectivity", "a state cannot be both susceptible and infectious");

    const char *infected = config_text(section, "on_infection", NULL);
    if (infected)
        state->on_infection = named_state(disease, section, "on_infection", infected);
    if (state->susceptibility > 0)
        config_require(section, "on_infection");

    bool has_days = config_has(section, "days");
    if (config_has(section, "next") || has_days) {
        if (config_require(section, "days"))
            read_days(state, section);
        if (config_require(section, "next"))
            read_branches(disease, state, section);
    }
}

static bool add_state(struct disease *disease, config_section_t *section)
{
    const char *name = config_label(section);
    if (name[0] == '\0' || strchr(name, ','))
        return config_reject(section, NULL, "a state needs a name without commas: [state NAME]");
    if (find_state(disease, name) >= 0)
        return config_reject(section, NULL, "there is already a state '%s'", name);
    if (disease->state_count == MAX_STATES)
        return config_reject(section, NULL, "a disease may have at most %d states", MAX_STATES);
    disease->states[disease->state_count++].name = name;
    return true;
}

void disease_read_states(struct disease *disease, config_t *config)
{
    config_section_t *sections[MAX_STATES] = {NULL};
    for (config_section_t *section = NULL; (section = config_next(config, "state", section));) {
        if (!add_state(disease, section))
            return;
        sections[disease->state_count - 1] = section;
    }

    for (int i = 0; i < disease->state_count; i++)
        read_state(disease, &disease->states[i], sections[i]);
    if (disease->states[0].susceptibility == 0)
        config_reject(sections[0], "susceptibility",
                      "everybody starts in the first state, so it needs a susceptibility above 0");
}
