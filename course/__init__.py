"""The book's assignments, and the commands that release and grade them."""
