CC = clang-22
CFLAGS = -O2 -Wall -Werror

all: app tool

app: main.o libwork.a
	$(CC) $(LDFLAGS) -o $@ $^

tool: tool.o libwork.a
	$(CC) $(LDFLAGS) -o $@ $^

libwork.a: work.o step.o
	ar rc $@ $^
	ranlib $@

clean:
	rm -f *.o libwork.a app tool
