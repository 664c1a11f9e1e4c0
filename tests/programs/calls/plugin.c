/* A library that is loaded while the program runs. */
int plugged(int number);

int plugged(int number)
{
    static volatile int factor = 3;
    return number * factor;
}
