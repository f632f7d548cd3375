/* How many threads the library may start. */
#pragma once

/* `wanted` is a count, or MBOPT_AUTO for OpenMP's default. Ask before every parallel region. */
int mbopt_thread_limit(int wanted);
