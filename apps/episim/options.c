#include "options.h"

#include "inbox.h"
#include "scenario.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

enum {
    DEFAULT_FRAGMENT_VISITS = 32768,
    MAX_FRAGMENT_VISITS = 1 << 20,
    MOVEMENT_COUNT = 3
};

enum {
    OPTION_VISITS = UCHAR_MAX + 1,
    OPTION_PERSONS,
    OPTION_DAYS,
    OPTION_SEED,
    OPTION_WRITE_VISITS,
    OPTION_MOVEMENT,
    OPTION_MODE,
    OPTION_PARTITION,
    OPTION_CPU_ROOMS,
    OPTION_FRAGMENT,
    OPTION_EXAMPLE
};

static const char short_options[] = ":d:o:h";
static const struct option long_options[] = {
    {"visits", required_argument, NULL, OPTION_VISITS},
    {"persons", required_argument, NULL, OPTION_PERSONS},
    {"days", required_argument, NULL, OPTION_DAYS},
    {"seed", required_argument, NULL, OPTION_SEED},
    {"output", required_argument, NULL, 'o'},
    {"write-visits", no_argument, NULL, OPTION_WRITE_VISITS},
    {"device", required_argument, NULL, 'd'},
    {"movement", required_argument, NULL, OPTION_MOVEMENT},
    {"mode", required_argument, NULL, OPTION_MODE},
    {"partition", required_argument, NULL, OPTION_PARTITION},
    {"cpu-rooms", required_argument, NULL, OPTION_CPU_ROOMS},
    {"fragment", required_argument, NULL, OPTION_FRAGMENT},
    {"example", no_argument, NULL, OPTION_EXAMPLE},
    {"help", no_argument, NULL, 'h'},
    {NULL, 0, NULL, 0},
};

static void print_help(void)
{
    printf(
        "Usage: mpiexec -n RANKS episim [OPTION]... [SCENARIO]\n"
        "Simulates an epidemic among persons who meet in rooms, on CUDA or OpenCL devices.\n"
        "SCENARIO is an INI file. Without one it runs the example that --example prints.\n"
        "\n"
        "In place of what the scenario says:\n"
        "  --visits FILE       read the population from this CSV file, which has the columns\n"
        "                      person, location, start and end, and may have kind and days\n"
        "  --persons N         generate a population of N persons\n"
        "  --days N            simulate N days, of which the first is a Monday\n"
        "  --seed N            the epidemic's random seed; the population stays the same\n"
        "\n"
        "Output:\n"
        "  -o, --output DIR    where curve.csv, curve.svg and infections.csv go\n"
        "                      (default episim-output)\n"
        "  --write-visits      also write a generated population, as generated-visits.csv\n"
        "  --example           print the example scenario, which explains every key\n"
        "  -h, --help          print this text\n"
        "\n"
        "How to compute. The results are the same for all of these, and for any RANKS.\n"
        "  -d, --device API    auto (default), cuda or opencl\n"
        "  --movement WAY      how visits reach the device:\n"
        "                        basic     gathered on the host, then copied and unpacked\n"
        "                        advanced  through pinned buffers for each peer, pipelined by "
        "hand\n"
        "                        accel     received into device memory by MPI (default)\n"
        "  --mode MODE         exclusive (default): the device computes every room\n"
        "                      cooperative: the CPU computes the small rooms meanwhile\n"
        "  --partition WHERE   cooperative: device or cpu sorts out whose each room is\n"
        "                      (default cpu for basic, otherwise device)\n"
        "  --cpu-rooms N       cooperative: rooms with at most N visits in a day are the CPU's\n"
        "                      (default: adjusted daily, so that both finish together)\n"
        "  --fragment N        visits in a message, of %zu bytes each (default %d)\n"
        "\n"
        "The exit status is 1 for bad input or failed output, 2 for a bad option, and 77 if there\n"
        "is no device. The manual is episim.md, in share/doc/mpi-accel.\n",
        sizeof(struct visit), DEFAULT_FRAGMENT_VISITS);
}

static bool parse_movement(const char *text, const struct movement **movement)
{
    const struct movement *all[MOVEMENT_COUNT] = {&movement_basic, &movement_advanced,
                                                  &movement_accel};
    const char *names[MOVEMENT_COUNT] = {all[0]->name, all[1]->name, all[2]->name};
    int found = 0;
    if (!find_name("movement", names, MOVEMENT_COUNT, text, strlen(text), &found))
        return false;
    *movement = all[found];
    return true;
}

static bool parse_option(struct options *options, int option, const char **partition)
{
    switch (option) {
    case OPTION_VISITS:
        options->visits_path = optarg;
        return true;
    case OPTION_PERSONS:
        return parse_count("--persons", optarg, 1, MAX_PERSONS, &options->persons);
    case OPTION_DAYS:
        return parse_count("--days", optarg, 1, MAX_DAYS, &options->days);
    case OPTION_SEED:
        return parse_count("--seed", optarg, 0, INT32_MAX, &options->seed);
    case 'o':
        options->output_directory = optarg;
        return true;
    case OPTION_WRITE_VISITS:
        options->writes_visits = true;
        return true;
    case 'd':
        return parse_device_api(optarg, &options->api);
    case OPTION_MOVEMENT:
        return parse_movement(optarg, &options->movement);
    case OPTION_MODE:
        return parse_either("--mode", optarg, "exclusive", "cooperative", &options->is_cooperative);
    case OPTION_PARTITION:
        *partition = optarg;
        return true;
    case OPTION_CPU_ROOMS:
        return parse_count("--cpu-rooms", optarg, 1, INT32_MAX, &options->cpu_rooms);
    default:
        return parse_count("--fragment", optarg, 1, MAX_FRAGMENT_VISITS, &options->fragment_visits);
    }
}

static bool settle(struct options *options, const char *partition)
{
    bool is_on_cpu = !options->movement->unpacks_on_arrival;
    if (partition && !parse_either("--partition", partition, "device", "cpu", &is_on_cpu))
        return false;
    options->partition = is_on_cpu ? PARTITION_CPU : PARTITION_DEVICE;

    if ((partition || options->cpu_rooms) && !options->is_cooperative)
        return reject("%s needs --mode cooperative", partition ? "--partition" : "--cpu-rooms");
    if (options->persons && options->visits_path)
        return reject("give --persons or --visits, not both");
    return true;
}

static bool take_scenario(struct options *options, int count, char **arguments)
{
    if (count == 0)
        return true;
    if (count > 1)
        return reject("there can be only one scenario, so what is '%s'?", arguments[1]);

    const char *suffix = strrchr(arguments[0], '.');
    if (suffix && strcasecmp(suffix, ".csv") == 0)
        return reject("the scenario is an INI file; give a visit table as --visits %s",
                      arguments[0]);
    options->scenario_path = arguments[0];
    return true;
}

options_result_t options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.output_directory = "episim-output",
                                .seed = -1,
                                .api = API_AUTO,
                                .movement = &movement_accel,
                                .fragment_visits = DEFAULT_FRAGMENT_VISITS};
    const char *partition = NULL;

    for (int option; (option = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
        if (option == 'h' || option == OPTION_EXAMPLE) {
            if (speaks_for_all() && option == 'h')
                print_help();
            else if (speaks_for_all())
                fputs(scenario_example_text(), stdout);
            return OPTIONS_HELP;
        }
        if (option == '?' || option == ':') {
            reject_option(short_options, option, argv[optind - 1]);
            return OPTIONS_BAD;
        }
        if (!parse_option(options, option, &partition))
            return OPTIONS_BAD;
    }
    return take_scenario(options, argc - optind, argv + optind) && settle(options, partition)
               ? OPTIONS_RUN
               : OPTIONS_BAD;
}
