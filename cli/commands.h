/* Each command takes its own arguments, with its name first, and returns the exit status. */
#pragma once

int run_train(int argc, char **argv);
int run_predict(int argc, char **argv);
int run_eval(int argc, char **argv);
int run_sweep(int argc, char **argv);
int run_convert(int argc, char **argv);
int run_export(int argc, char **argv);
int run_devices(int argc, char **argv);
