create table if not exists users (username text primary key, password blob not null, role text not null);
create table if not exists sessions (token text primary key, username text not null references users);
create table if not exists books (id integer primary key, title text not null, copies integer not null);
create table if not exists loans (book_id integer not null references books, username text not null references users);
