// Floating-point and vector code: bodies under gravity, heat in a plate, and rays through the
// bodies. Prints a checksum.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BODIES = 48, SIDE = 64, RAYS = 24 };

struct vector {
    double x, y, z;
};

static struct vector place[BODIES], speed[BODIES];
static float plate[2][SIDE][SIDE];
static unsigned seed;

static double random_unit(void)
{
    seed = seed * 1664525 + 1013904223;
    return seed / 2147483648.0 - 1;
}

static struct vector along(struct vector from, struct vector direction, double distance)
{
    return (struct vector){from.x + direction.x * distance, from.y + direction.y * distance,
                           from.z + direction.z * distance};
}

static double dot(struct vector a, struct vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static void attract(void)
{
    for (int i = 0; i < BODIES; i++)
        for (int j = 0; j < i; j++) {
            struct vector apart = along(place[j], place[i], -1);
            double square = dot(apart, apart) + 0.01, pull = 0.001 / (square * sqrt(square));
            speed[i] = along(speed[i], apart, pull);
            speed[j] = along(speed[j], apart, -pull);
        }
    for (int i = 0; i < BODIES; i++)
        place[i] = along(place[i], speed[i], 0.01);
}

static void conduct(const float (*restrict from)[SIDE], float (*restrict to)[SIDE])
{
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4 + 1;
}

static double shine(struct vector from, struct vector direction)
{
    double light = 0;
    for (int bounce = 0; bounce < 3; bounce++) {
        double nearest = INFINITY;
        int hit = -1;
        for (int i = 0; i < BODIES; i++) {
            struct vector apart = along(place[i], from, -1);
            double ahead = dot(apart, direction), inside = ahead * ahead - dot(apart, apart) + 0.04;
            if (inside > 0 && ahead > 0.2 && ahead - sqrt(inside) < nearest) {
                nearest = ahead - sqrt(inside);
                hit = i;
            }
        }
        if (hit < 0)
            break;
        from = along(from, direction, nearest);
        struct vector normal = along(from, place[hit], -1);
        light += exp(-nearest) * fabs(dot(normal, direction));
        direction = along(direction, normal, -2 * dot(normal, direction) / dot(normal, normal));
    }
    return light;
}

static double simulate(void)
{
    for (int i = 0; i < BODIES; i++) {
        place[i] = (struct vector){random_unit(), random_unit(), random_unit()};
        speed[i] = (struct vector){0};
    }
    for (int step = 0; step < 20; step++) {
        attract();
        conduct(plate[step % 2], plate[1 - step % 2]);
    }
    double light = plate[0][9][9] / 1000;
    for (int i = 0; i < RAYS * RAYS; i++) {
        double turn = random_unit() / 2, tilt = random_unit() / 2;
        light += shine((struct vector){0, 0, -2},
                       (struct vector){sin(turn) * cos(tilt), sin(tilt), cos(turn) * cos(tilt)});
    }
    return light;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return fputs("usage: bodies ROUNDS SEED\n", stderr), 2;
    seed = (unsigned)strtoul(argv[2], NULL, 10);
    double sum = 0;
    for (long round = strtol(argv[1], NULL, 10); round--;)
        sum += simulate();
    printf("%.6g\n", sum);
    return 0;
}
