-- Makes the hub's role and database. Run it as a superuser:
--   psql -v name=fleetmem -v password=SECRET -f setup.sql
-- The first replica makes the tables. The role needs no other privilege.
\set ON_ERROR_STOP on
CREATE ROLE :"name" LOGIN PASSWORD :'password';
CREATE DATABASE :"name" OWNER :"name" ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0;
REVOKE ALL ON DATABASE :"name" FROM PUBLIC;
