/* An agent-based epidemic simulator. inbox_accel.c has its use of device buffers in MPI. */
#include "device_share.h"
#include "generator.h"
#include "inbox.h"
#include "own_device.h"
#include "simulation.h"
#include "visit_table.h"

#include <stdlib.h>

static bool write_visits(const struct population *population, const char *directory)
{
    output_t output;
    if (!output_make_directory(directory) ||
        !output_open(&output, directory, "generated-visits.csv"))
        return false;
    visit_table_write(population, output.file);
    return output_commit(&output);
}

static bool make_population(struct population *population, const struct scenario *scenario,
                            const struct options *options)
{
    double started = MPI_Wtime();
    if (!scenario->visits_path)
        generate_population(population, scenario->persons, scenario->population_seed);
    else if (!visit_table_read(scenario->visits_path, population))
        return false;
    if (options->writes_visits && !write_visits(population, options->output_directory))
        return false;
    if (options->writes_visits)
        printf("To read generated-visits.csv back, set room_size = %u in [population]\n",
               scenario->room_size);

    population_make_rooms(population, scenario->room_size);
    printf("%s %u persons and %u locations with %u rooms, in %.1f s\n",
           scenario->visits_path ? "Read" : "Generated", population->person_count,
           population->location_count, population->room_count, MPI_Wtime() - started);
    return true;
}

static void print_method(const struct options *options, const device_t *device)
{
    static const char *const partitions[] = {
        [PARTITION_DEVICE] = "device", [PARTITION_CPU] = "CPU"};

    print_all_devices(device);
    if (!speaks_for_all())
        return;
    printf("# Movement %s, ", options->movement->name);
    if (options->is_cooperative)
        printf("cooperative mode, partitioning on the %s\n", partitions[options->partition]);
    else
        printf("exclusive mode\n");
}

static int run_population(const struct options *options, struct scenario *scenario,
                          struct population *population)
{
    device_t *device = open_given_device(options->api, device_share_source());
    if (!device)
        return EXIT_UNAVAILABLE;

    struct results results;
    bool is_done = results_open(&results, options->output_directory, scenario, population);
    if (is_done) {
        struct residents residents;
        print_method(options, device);
        residents_scatter(&residents, population);
        is_done =
            results_close(&results, simulate(options, scenario, &residents, device, &results));
        residents_free(&residents);
    }
    device_close(device);

    if (is_done && speaks_for_all())
        printf("The results are in %s\n", options->output_directory);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_scenario(const struct options *options, struct scenario *scenario)
{
    if (options->writes_visits && scenario->visits_path) {
        reject("--write-visits is for a generated population, and this one is read from a table");
        return EXIT_USAGE;
    }

    struct population population;
    population_init(&population);
    bool is_ready =
        as_on_rank_0(speaks_for_all() && make_population(&population, scenario, options)) &&
        scenario_meet(scenario, &population);
    int status = is_ready ? run_population(options, scenario, &population) : EXIT_FAILURE;
    population_free(&population);
    return status;
}

static int run_command_line(int argc, char **argv)
{
    struct options options;
    options_result_t parsed = options_parse(&options, argc, argv);
    if (parsed != OPTIONS_RUN)
        return parsed == OPTIONS_HELP ? EXIT_SUCCESS : EXIT_USAGE;

    struct scenario scenario;
    int status =
        scenario_load(&scenario, &options) ? run_scenario(&options, &scenario) : EXIT_FAILURE;
    scenario_free(&scenario);
    return status;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    int status = run_command_line(argc, argv);
    MPI_Finalize();
    return status;
}
