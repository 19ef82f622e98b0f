// The shells' completion scripts, made from the commands' tables and printed on standard output.
#pragma once

void print_bash_completion(void);
void print_zsh_completion(void);
