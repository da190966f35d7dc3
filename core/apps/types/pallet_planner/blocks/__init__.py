"""Loads a pallet with blocks of like cases, each fully supported. Best where cases repeat."""
