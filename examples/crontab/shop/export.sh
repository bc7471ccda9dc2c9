#!/bin/sh
printf 'order,total\n1,9.50\n2,12.00\n'
