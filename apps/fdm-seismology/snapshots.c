#include "snapshots.h"

#include "arguments.h"
#include "fatal.h"
#include "output.h"
#include "shared_file.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static char *path_of(const struct snapshots *snapshots, int step)
{
    return text_format("%s/" SNAPSHOT_NAME, snapshots->directory, step);
}

static void find_nodes(struct snapshots *snapshots)
{
    const struct model *model = snapshots->simulation->model;
    struct box region = model->grid.region;
    struct box own = box_overlap(region, snapshots->simulation->wavefield->decomposition->block);

    for (int axis = 0; axis < AXES; axis++) {
        int first = own.start[axis] - region.start[axis];
        snapshots->image.size[axis] = howmany(region.size[axis], model->snapshot_stride);
        snapshots->own.start[axis] = howmany(first, model->snapshot_stride);
        snapshots->own.size[axis] =
            howmany(first + own.size[axis], model->snapshot_stride) - snapshots->own.start[axis];
    }
}

void snapshots_open(struct snapshots *snapshots, struct simulation *simulation,
                    const char *directory)
{
    int interval = simulation->model->snapshot_steps;
    *snapshots = (struct snapshots){
        .simulation = simulation,
        .directory = directory,
        .sample = device_kernel_create(simulation->point_kernels, "fdm_sample"),
        .steps = calloc_or_die(simulation->model->steps / interval, sizeof(int)),
    };
    find_nodes(snapshots);
    snapshots->vectors =
        device_alloc(simulation->queue->device, AXES * box_cells(snapshots->own) * sizeof(float));

    for (int step = interval; speaks_for_all() && step <= simulation->step; step += interval) {
        char *path = path_of(snapshots, step);
        if (access(path, F_OK) == 0)
            snapshots->steps[snapshots->count++] = step;
        free(path);
    }
}

void snapshots_close(struct snapshots *snapshots)
{
    free(snapshots->steps);
    device_free(snapshots->vectors);
    device_kernel_destroy(snapshots->sample);
}

static void sample(const struct snapshots *snapshots)
{
    const struct wavefield *wavefield = snapshots->simulation->wavefield;
    uint32_t stride = wavefield->model->snapshot_stride;
    struct range nodes;
    for (int axis = 0; axis < AXES; axis++) {
        nodes.start[axis] = wavefield->model->grid.region.start[axis] +
                            snapshots->own.start[axis] * stride -
                            wavefield->decomposition->block.start[axis];
        nodes.end[axis] = snapshots->own.size[axis];
    }

    simulation_share_velocities(snapshots->simulation);
    queue_launch_rows(wavefield->queue, snapshots->sample, snapshots->own.size,
                      ARGUMENTS(DEVICE_VALUE(wavefield->layout), DEVICE_VALUE(nodes),
                                DEVICE_VALUE(stride), device_buffer_argument(wavefield->fields),
                                device_buffer_argument(snapshots->vectors)));
    queue_mark(wavefield->queue, PHASE_OUTPUT);
    queue_finish(wavefield->queue);
}

static void write_head(struct shared_file *file, const struct snapshots *snapshots)
{
    const struct model *model = snapshots->simulation->model;
    const int *size = snapshots->image.size;
    const double *corner = model->grid.corner;
    double spacing = model->grid.spacing * model->snapshot_stride;
    uint64_t data_size = AXES * box_cells(snapshots->image) * sizeof(float);

    char *extent = text_format("0 %d 0 %d 0 %d", size[X] - 1, size[Y] - 1, size[Z] - 1);
    char *head = text_format(
        "<?xml version=\"1.0\"?>\n"
        "<VTKFile type=\"ImageData\" version=\"1.0\" byte_order=\"LittleEndian\" "
        "header_type=\"UInt64\">\n"
        "<ImageData WholeExtent=\"%s\" Origin=\"%.15g %.15g %.15g\" Spacing=\"%.15g %.15g "
        "%.15g\">\n"
        "<FieldData><DataArray type=\"Float64\" Name=\"TimeValue\" NumberOfTuples=\"1\" "
        "format=\"ascii\">%.15g</DataArray></FieldData>\n"
        "<Piece Extent=\"%s\"><PointData Vectors=\"velocity\">\n"
        "<DataArray type=\"Float32\" Name=\"velocity\" NumberOfComponents=\"3\" "
        "format=\"appended\" offset=\"0\"/>\n"
        "</PointData></Piece>\n"
        "</ImageData>\n"
        "<AppendedData encoding=\"raw\">\n_",
        extent, corner[X], corner[Y], corner[Z], spacing, spacing, spacing,
        snapshots->simulation->step * model->step, extent);
    shared_file_bytes(file, head, strlen(head));
    shared_file_bytes(file, &data_size, sizeof(data_size));
    free(head);
    free(extent);
}

static struct box in_floats(struct box vectors)
{
    vectors.start[X] *= AXES;
    vectors.size[X] *= AXES;
    return vectors;
}

static bool write_image(const struct snapshots *snapshots)
{
    char tail[] = "\n</AppendedData>\n</VTKFile>\n";
    char *path = path_of(snapshots, snapshots->simulation->step);
    struct box own = in_floats(snapshots->own);
    struct part dense = {.row = own.size[X],
                         .plane = (uint32_t) own.size[X] * own.size[Y],
                         .size = {own.size[X], own.size[Y], own.size[Z]},
                         .fields = 1};

    struct shared_file file;
    shared_file_create(&file, path);
    write_head(&file, snapshots);
    shared_file_array(&file, in_floats(snapshots->image), own, snapshots->vectors, dense);
    shared_file_bytes(&file, tail, strlen(tail));
    free(path);
    return shared_file_close(&file);
}

static bool write_collection(const struct snapshots *snapshots)
{
    output_t output;
    if (!output_open(&output, snapshots->directory, SNAPSHOTS_COLLECTION))
        return false;

    fputs("<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n",
          output.file);
    for (const int *step = snapshots->steps; step < snapshots->steps + snapshots->count; step++)
        fprintf(output.file, "<DataSet timestep=\"%.15g\" file=\"" SNAPSHOT_NAME "\"/>\n",
                *step * snapshots->simulation->model->step, *step);
    fputs("</Collection>\n</VTKFile>\n", output.file);
    return output_commit(&output);
}

bool snapshots_write(struct snapshots *snapshots)
{
    sample(snapshots);
    if (!write_image(snapshots))
        return false;

    snapshots->steps[snapshots->count++] = snapshots->simulation->step;
    return as_on_rank_0(speaks_for_all() && write_collection(snapshots));
}
