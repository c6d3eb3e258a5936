"""The clause `approximate`: estimates with guaranteed bounds."""
