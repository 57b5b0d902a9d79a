(** * Once all obligations are fulfilled, a cell blocks no waiter
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export WaitIterations WaitRelays.
Import ListNotations.
Local Open Scope Z_scope.

Section Starting.
Context {endless : fair_run}.

Definition starts (t : thread) : Prop := exists n, started L R n t.

Lemma block_index_range {t : thread} : launched L t -> 0 <= block_index L t < input L 4 * (input L 5 * input L 6).
Proof.
  intros (_ & _ & _ & in_x & in_y & in_z). unfold block_index.
  assert (0 <= block_y t + input L 5 * block_z t < input L 5 * input L 6) by nia. nia.
Qed.

Lemma all_resident {t : thread} :
  launched L t -> input L 4 * (input L 5 * input L 6) <= value_at L (resident_blocks policy) [] -> starts t.
Proof.
  intros exists_t roomy. destruct (start_of R (block_index L t)) as [time|] eqn:never.
  { exists time. split; eauto. }
  destruct (fills_room _ _ _ _ _ is_fair t exists_t never) as (n & others & distinct & full & each).
  rewrite Forall_forall in each. unfold room, value_at in *.
  rewrite (eval_pointwise _ _ (fun _ => 0)) in roomy by (intros x; now destruct (pred _)).
  assert (few : (length (map (block_index L)
    (t :: others)) <= length (below (input L 4 * (input L 5 * input L 6))))%nat).
  { apply NoDup_incl_length.
    - constructor; [|exact distinct]. intros (u & same & [(_ & time & ? & _) _]%each)%in_map_iff. congruence.
    - intros index (u & <- & listed)%in_map_iff. apply in_below, block_index_range.
      destruct listed as [<-|listed]; [exact exists_t|apply (each u listed)]. }
  unfold below in few. rewrite !map_length, seq_length in few. cbn [length] in few. lia.
Qed.

Context {case : waiter_case}.

Lemma surely_starts {t : thread} : starts waiter_id -> bound_to_start t -> starts t.
Proof.
  intros [n running] [exists_t [(same_x & same_y & same_z)%same_block_iff|[[ordered sooner]|roomy]]].
  - exists n. split; [exact exists_t|]. unfold block_index. rewrite <- same_x, <- same_y, <- same_z. apply running.
  - exists n. exact (starts_in_order _ _ _ _ _ is_fair ordered n t _ exists_t sooner running).
  - now apply all_resident.
Qed.

Lemma author_starts {buffer place : Z} {i : nat} : puts (history_in buffer place) i = true -> starts (actor_at i).
Proof.
  intros [_ storing]%andb_prop. exists i.
  exact (starts_first _ _ _ _ _ is_fair _ _ _ (access_happens (or_intror storing))).
Qed.

Definition is_sound : Prop := numeric (cell_type w) = true /\ (early_exit c = true -> opening w <= 0).

Lemma cell_coherent (buffer place : Z) :
  is_sound -> (forall i, well_written buffer place i) -> coherent (history_in buffer place).
Proof.
  intros [number strict] whole. apply late_history_coherent;
    [unfold cell_size; now destruct (cell_type w)|apply whole|unfold first_in; now intros ->|].
  intros s [hitting storing]%andb_prop early. split; [now apply whole|]. intros v [v_hits v_stores]%andb_prop late.
  unfold opened, hit, reaches_copy in *. destruct (is_shared k buffer); [|easy].
  rewrite !andb_true_iff in hitting, v_hits.
  apply Z.leb_gt in early. apply Z.leb_le in late. pose proof (tally_natural _ s : 0 <= phase (actor_at s) s).
  apply (phases_in_order (access_happens (or_intror storing)) I (access_happens (or_intror v_stores))); [|lia|].
  - apply (same_block_trans _ waiter_id); [apply same_block_sym|]; tauto.
  - apply not_true_is_false. intros ?%strict. lia.
Qed.

Lemma first_small (buffer place : Z) : 0 <= first_in buffer place < modulus.
Proof. apply Z.mod_pos_bound. unfold modulus, cell_size. now destruct (cell_type w). Qed.

Lemma adds_in_sequence (buffer place : Z) (H := history_in buffer place) (step := step_size) :
  coherent H -> (forall i, steps H i = true -> adds_at i) ->
  forall i, puts H i = true -> in_sequence H (fun n => (first_held H + step * n) mod modulus) i /\
                               value_got H i = (first_held H + step * tally (steps H) i) mod modulus.
Proof.
  intros ordered adding i putting.
  destruct (counter_in_sequence H ordered step modulus (Z.mod_small _ _ (first_small _ _))) with i as (? & ? & _);
    [|easy..].
  intros j stepping. destruct (adding j stepping) as [loading adds]. split; [|exact adds].
  apply andb_true_intro. split; [apply (andb_prop _ _ (alters_puts _ stepping))|exact loading].
Qed.

(** A counter that comes full circle only so often is stepped only so often. *)
Lemma limits_suffice (quiet : nat) :
  is_sound -> (forall i, conforms_at (actor_at i) i) -> (forall i, is_limited i = true -> (i < quiet)%nat) ->
  ~ ~ exists later, forall i, alters cell view i = true -> (i < later)%nat.
Proof.
  intros sound kept few. pose proof (cell_coherent _ _ sound (fun i => proj1 (kept i))) as orderly.
  pose proof (fun i => proj2 (kept i)) as adding. unfold is_limited, wraps_at, view in *.
  destruct (obligation_of w); try (now eauto). fold (steps cell) in *. pose proof (first_small 0 0).
  pose proof (tally_natural (steps cell) quiet). set (so_far := tally (steps cell) quiet) in *.
  apply (tally_bounded _ ((so_far + 1) * modulus)). intros n. apply Z.nlt_ge. intros many.
  destruct (tally_reaches (steps cell) ((so_far + 1) * modulus - 1) (n := n)) as (i & _ & stepping & place); [nia|].
  enough (early : (i < quiet)%nat) by (pose proof (tally_counts _ stepping early : _ < so_far); nia).
  apply few. rewrite stepping. apply Z.eqb_eq.
  etransitivity; [apply (adds_in_sequence _ _ orderly adding i (alters_puts _ stepping))|]. fold cell. rewrite place.
  rewrite <- (Z_mod_plus_full (first_held cell - step_size) (step_size * (so_far + 1))). f_equal. ring.
Qed.

(** The members of a team step a counter this often. *)
Lemma in_all_between (r : team) (test : nat -> bool) (low : Z) (n : nat) :
  0 <= hinted (team_size r) [] -> 0 <= hinted (most r) [] ->
  (forall i, test i = true -> belongs r (actor_at i) /\ tally (by_thread (actor_at i) test) i < hinted (most r) []) ->
  (forall x, 0 <= x < hinted (team_size r) [] -> low <= tally (fun i => test i && (number_in r (actor_at i) =? x)) n) ->
  hinted (team_size r) [] * low <= tally test n <= hinted (team_size r) [] * hinted (most r) [].
Proof.
  intros some enough each least. apply (tally_classes _ (fun i => number_in r (actor_at i))); [exact some|apply each|].
  intros x numbered. split; [auto|]. transitivity (tally (by_thread (member_of r x) test) n).
  - apply tally_weaker. intros i [passes <-%Z.eqb_eq]%andb_prop. apply by_thread_iff.
    split; [now apply each|exact passes].
  - apply tally_at_most; [exact enough|]. intros i [<- passes]%by_thread_iff. now apply each.
Qed.
End Starting.

Section Obligations.
Context {endless : fair_run} {case : waiter_case}.
Variables (last : Z) (quiet : nat).
Hypothesis number : is_sound.
Hypothesis waiting : starts waiter_id.
Hypothesis kept : forall i, conforms_at (actor_at i) i.
Hypothesis few : forall i, alters cell view i = true -> (i < quiet)%nat.
Hypothesis ending : ends_as cell view last.
Hypothesis blocked : hinted (stuck w) [last] <> 0.
Hypothesis cover : forall n, sufficient last n.
Hypothesis resting : forall t n, starts t -> ~ ~ exists i, (n <= i)%nat /\ has_fulfilled last t i.
Hypothesis keyed : forall n, ~ ~ exists a b, (n <= a <= b)%nat /\ has_key waiter_id last a b.
Hypothesis relaying : forall i, relays_at (actor_at i) i.
Hypothesis spinning : forall t, launched L t -> busy R t -> ~ ~ exists n, hinted (spinner w) (n :: coordinates t) <> 0.

Let orderly : coherent cell := cell_coherent _ _ number (fun i => proj1 (kept i)).

(** If nobody leaves the cell blocked, it has blocked from the start, and nobody has freed it. *)
Lemma never_freed :
  (forall t i, has_fulfilled last t i -> blocked_by last t i = 0) ->
  ~ ~ (view (first_held cell) = last /\ forall t i, freed_by last t i = 0).
Proof.
  intros clears freed.
  destruct ending as [(e & altering & left & top)|[unchanged never]].
  - apply (resting _ quiet (author_starts (alters_puts _ altering))). intros (i & late & done).
    pose proof (clears _ _ done) as clear. unfold blocked_by in clear. pose proof (few e altering).
    rewrite (fun value idle => proj2 (idle_between _ value (i := S e) (j := i) ltac:(lia) idle)) in clear.
    + cbn [latest] in clear. rewrite (proj2 (by_thread_iff _ _ _)), left, Z.eqb_refl in clear by now rewrite altering.
      now destruct (hinted (stuck w) [last]).
    + intros j later. apply not_true_is_false. intros [same writing]%by_thread_iff.
      assert (putting : puts cell j = true) by now apply orb_prop in writing as [[]%andb_prop|[]%andb_prop].
      apply (co_orders _ orderly j e putting (alters_puts _ altering)); [lia| |intros after].
      { apply (own_writes_ordered _ orderly e j (alters_puts _ altering) putting); [easy|lia]. }
      destruct (alters cell view j) eqn:other; [exact (top j other after)|].
      destruct (passes_on _ putting other) as [getting passed]. unfold frees_at in writing.
      rewrite <- passed, (since_last _ orderly view altering top j getting), left, Z.eqb_refl, putting in writing;
        [easy|].
      intros stale. refine (no_write_between _ orderly j e getting putting (alters_puts _ altering) _ stale after). lia.
  - apply freed. split; [exact unchanged|]. intros t i. unfold freed_by.
    edestruct latest_cases as [[_ none]|(j & _ & frees & _)]; [exact none|].
    apply by_thread_iff in frees as [_ [putting other%negb_true_iff%Z.eqb_neq]%andb_prop].
    now rewrite (proj2 (never_altered _ orderly never j) putting) in other.
Qed.

Lemma last_write_frees (f : term) (owner : list term) : obligation_of w <> LastWrite f owner.
Proof.
  intros obligation. generalize never_freed resting (cover 0 blocked). unfold has_fulfilled. rewrite obligation.
  intros stays rests starting. apply stays; [intros t i done; apply (done blocked)|]. intros [unchanged never].
  apply (rests _ O (surely_starts waiting (starting unchanged))). intros (i & _ & done).
  exact (proj2 (done blocked) eq_refl (never _ _)).
Qed.

Lemma every_tile_is_published (counter : word) (tile : term) (publisher : list term) :
  obligation_of w <> Tiles counter tile publisher.
Proof.
  intros obligation. assert (tiled : is_tiled w = true) by (unfold is_tiled; now rewrite obligation).
  generalize (@earlier_tile _ _ relaying tiled) never_freed resting (cover 0 blocked) (keyed O).
  unfold has_fulfilled, has_key, tile_counter. rewrite obligation.
  intros earlier stays rests (global & sized & exists_one & later) knows.
  apply stays; [intros t i done; apply (done blocked)|]. intros [_ never]. apply knows. intros (_ & b & _ & beyond).
  assert (0 <= first_in_word counter) by (apply Z.mod_pos_bound; now destruct (word_type counter)).
  destruct (tile_was_drawn relaying tiled b waiter_id ltac:(lia)) as (d & own & _ & same).
  destruct (earlier d (hinted tile []) global sized own ltac:(lia)) as (e & taking & its_tile).
  destruct (starts_first _ _ _ _ _ is_fair _ _ _ (access_happens (or_intror (proj2 (andb_prop _ _ taking)))))
    as [exists_drawer begun].
  pose (p := hinted_thread publisher []).
  pose (u := Thread (thread_x p) (thread_y p) (thread_z p) (block_x (actor_at e)) (block_y (actor_at e))
    (block_z (actor_at e))).
  apply (rests u O).
  { exists e. split; [|exact begun]. do 3 (split; [apply exists_one|]). apply exists_drawer. }
  intros (i & _ & done). destruct (proj2 (done blocked)) as [known freeing]; [easy|]. apply freeing; [|apply never].
  rewrite <- its_tile. apply (knows_its_tile relaying tiled known taking). now apply same_block_iff.
Qed.

Lemma followers_stop (step : term) : obligation_of w <> Draining step.
Proof.
  intros obligation. generalize keyed (fun n => cover n blocked). unfold has_key. rewrite obligation.
  intros passes leads.
  destruct (leads 0) as (strict & exists_leader & near & _).
  apply (spinning _ exists_leader); [|intros [n spins]; now apply (leads n)]. intros stop idle.
  assert (far : forall count, ~ ~ exists n, (stop <= n)%nat /\ Z.of_nat count <= phase waiter_id n).
  { induction count as [|count IH]; intros none; [apply none; exists stop; split; [lia|apply tally_natural]|].
    apply IH. intros (n & late & many). apply (passes n). intros (a & b & [later latest] & onward). apply none.
    exists b.
    pose proof (tally_grows _ later : phase waiter_id n <= phase waiter_id a). specialize (onward blocked). lia. }
  apply (far (S (S (Z.to_nat (phase (hinted_thread (leader w) []) stop))))). intros (n & late & many).
  pose proof (phases_are_close n strict exists_leader near) as close. rewrite (proj2 (idle_keeps idle late)) in close.
  lia.
Qed.

Lemma all_arrive (step : term) (r : team) : obligation_of w <> Arrivals step r.
Proof.
  intros obligation. pose proof (fun i => proj2 (kept i)) as each.
  unfold has_fulfilled, sufficient, changes_by, view in *.
  rewrite obligation in few, ending, resting, cover, each. fold (steps cell) in *.
  destruct (cover (tally (steps cell) quiet) blocked) as ([some enough] & _ & []). rewrite <- and_assoc. split.
  - apply in_all_between; [easy|easy|intros i stepping; now apply each|]. intros x numbered. apply Z.nlt_ge.
    intros short.
    destruct (proj1 (proj2 (cover x blocked)) numbered) as [starting its_number].
    apply (resting _ quiet (surely_starts waiting starting)). intros (i & late & done).
    assert (arrived : hinted (fewest r) [] <= tally (by_thread (member_of r x) (steps cell)) i).
    { apply (done blocked). unfold belongs. now rewrite its_number. }
    rewrite (fun idle => proj1 (idle_between _ (fun _ => 0) late idle)) in arrived.
    2: { intros j later. apply not_true_is_false. intros [_ ?%few]%by_thread_iff. lia. }
    apply Z.lt_nge in short. apply short, (Z.le_trans _ _ _ arrived), tally_weaker. intros j [-> ->]%by_thread_iff.
    now apply Z.eqb_eq.
  - apply (ends_in_sequence cell orderly (fun n => (first_held cell + step_size * n) mod modulus)); try assumption.
    + rewrite Z.mul_0_r, Z.add_0_r. symmetry. apply Z.mod_small, first_small.
    + apply (adds_in_sequence _ _ orderly). apply each.
Qed.

Section Serving.
Hypothesis plain : view = fun value => value.
Hypothesis by_one : step_size = 1.
Hypothesis serving : forall i, serves_at (actor_at i) i.
Hypothesis in_range : forall t i, ticketed t i -> first_held cell <= ticket_at t i /\ ticket_at t i + 1 < modulus.
Hypothesis used_up : forall v t i, puts cell v = true -> (v < i)%nat -> ticketed t i ->
  ticket_at (actor_at v) v <> ticket_at t i.
Hypothesis held_on : forall t i, ticketed t i -> by_thread t (alters cell view) i = false ->
  ticketed t (S i) /\ ticket_at t (S i) = ticket_at t i.

Lemma tickets_run_out {i : nat} :
  (quiet <= i)%nat -> ticketed waiter_id i -> last <> ticket_at waiter_id i ->
  (forall x, first_held cell <= x < ticket_at waiter_id i -> exists t n, starts t /\ ticketed t n /\
    ticket_at t n = x) ->
  ~ forall t n, starts t -> ~ ~ exists j, (n <= j)%nat /\ ~ (ticketed t j /\ ticket_at t j = last).
Proof.
  intros late holding passed_over issued rests.
  pose proof (first_small (cell_in w) cell_offset : 0 <= first_held cell < _).
  unfold serves_at in serving. rewrite plain in few, ending, serving, held_on. fold (steps cell) in *.
  assert (in_turn : forall v, puts cell v = true ->
            in_sequence cell (fun n => first_held cell + n) v /\
              ticket_at (actor_at v) v = first_held cell + tally (steps cell) v).
  { apply (served_in_sequence cell orderly (fun v => ticket_at (actor_at v) v) modulus).
    - intros v putting. destruct (serving v putting) as (stepping & small%in_range & saw & gives).
      split; [exact stepping|]. split; [lia|]. split.
      + unfold seen_by in saw. edestruct latest_cases as [[_ none]|(j & earlier & reading & value & _)];
          [rewrite none in saw; lia|]. rewrite value in saw. apply by_thread_iff in reading as [same getting].
        exists j. repeat split; easy || lia.
      + destruct gives as [|[loading adds]]; [now left|right]. rewrite by_one in adds. split; [|exact adds].
        apply andb_true_intro. split; [apply (andb_prop _ _ putting)|exact loading].
    - intros u v u_puts v_puts earlier. apply (used_up _ _ _ u_puts earlier), (serving v v_puts). }
  assert (reached : last = first_held cell + tally (steps cell) quiet).
  { apply (ends_in_sequence cell orderly (fun n => first_held cell + n)); [lia|apply in_turn|exact ending|exact few]. }
  pose proof (tally_natural (steps cell) quiet). pose proof (in_range _ _ holding).
  destruct (Z.lt_ge_cases last (ticket_at waiter_id i)) as [behind|beyond].
  2: { destruct (tally_reaches (steps cell) (ticket_at waiter_id i - first_held cell) (n := quiet))
         as (v & earlier & putting%alters_puts & place); [lia|].
       apply (used_up v waiter_id i putting); [lia|exact holding|]. rewrite (proj2 (in_turn v putting)). lia. }
  destruct (issued last ltac:(lia)) as (t & n & running & pending). apply (rests t n running). intros (j & later & []).
  induction later as [|j _ [still its_ticket]]; [exact pending|]. rewrite <- its_ticket. apply (held_on _ _ still).
  apply not_true_is_false. intros [<- stepping]%by_thread_iff.
  pose proof (proj2 (in_turn j (alters_puts _ stepping))). pose proof (tally_counts _ stepping (few j stepping)). lia.
Qed.
End Serving.

Lemma counts_own_write {v i : nat} :
  alters cell view v = true -> (v < i)%nat -> changes_by (actor_at v) v < changes_by (actor_at v) i.
Proof. intros altering. now apply tally_counts, by_thread_iff. Qed.

Lemma every_turn_comes (r : team) : obligation_of w <> Turns r.
Proof.
  intros obligation. pose proof (fun i => proj2 (kept i)) as serving.
  pose proof (conj (keyed quiet) (conj resting cover)) as known.
  unfold has_key, has_fulfilled, sufficient in known. rewrite obligation in known, serving.
  destruct known as (has_one & rests & covering).
  apply has_one. intros (since & i & between & holding & its_key).
  assert (late : (quiet <= i)%nat) by lia.
  destruct (covering 0 blocked) as (passed_over & small & _).
  refine (tickets_run_out _ _ serving _ _ _ late holding _ _ _).
  - unfold view. now rewrite obligation.
  - unfold step_size. now rewrite obligation.
  - unfold ticketed, ticket_at. rewrite obligation. intros t j (_ & numbered & _). lia.
  - intros v t j putting earlier. destruct (serving v putting) as (altering & own & _). revert own.
    unfold ticketed, ticket_at. rewrite obligation. intros (none & _ & first) (still & _ & second) same%Z.add_reg_l.
    pose proof (counts_own_write altering earlier). replace t with (actor_at v) in still by congruence. lia.
  - unfold ticketed, ticket_at, changes_by. rewrite obligation. cbn [tally]. now intros t j own ->.
  - now rewrite its_key.
  - intros x sooner. rewrite its_key in sooner.
    destruct (covering (x - first_held cell) blocked) as (_ & _ & [starting its_number]); [lia|].
    exists (member_of r (x - first_held cell)), O. split; [exact (surely_starts waiting starting)|].
    unfold ticketed, ticket_at, belongs in holding, its_key |- *. rewrite obligation in holding, its_key |- *.
    rewrite its_number. repeat split; lia.
  - intros t n running none. apply (rests t n running). intros (j & later & done). eauto.
Qed.

Lemma every_ticket_is_served (buffer : Z) (place : term) (r : team) : obligation_of w <> Tickets buffer place r.
Proof.
  intros obligation. pose proof (fun i => proj2 (kept i)) as each.
  pose proof (conj (keyed quiet) (conj resting cover)) as known.
  unfold has_key, has_fulfilled, sufficient in known. rewrite obligation in known, each.
  destruct known as (has_one & rests & covering).
  apply has_one. intros (since & i & between & holding & its_key).
  assert (late : (quiet <= i)%nat) by lia.
  destruct (covering 0 blocked) as (passed_over & [some enough] & small & same_start).
  pose proof (fun j => proj1 (each j)) as serving. pose proof (fun j => proj2 (proj2 (each j))) as drawing.
  pose proof (first_small (cell_in w) cell_offset : 0 <= first_held cell < _).
  assert (supply : forall n, 0 <= tally (steps dispenser) n /\ first_held cell + tally (steps dispenser) n < modulus).
  { intros n. destruct (in_all_between r (steps dispenser) 0 n some enough);
      [intros d stepping; now apply drawing|intros; apply tally_natural|lia]. }
  assert (drawn : forall d, steps dispenser d = true ->
    value_got dispenser d = first_held cell + tally (steps dispenser) d).
  { intros d stepping. unfold dispenser at 1.
    rewrite (fun ordered adding => proj2 (adds_in_sequence _ _ ordered adding d (alters_puts _ stepping))).
    - fold dispenser. unfold step_size. rewrite obligation, same_start, Z.mul_1_l. apply Z.mod_small.
      specialize (supply d). lia.
    - apply (cell_coherent _ _ number). apply each.
    - apply drawing. }
  assert (source : forall t j, ticketed t j -> exists d, steps dispenser d = true /\ actor_at d = t /\
                     ticket_at t j = first_held cell + tally (steps dispenser) d /\ draws_by t d = changes_by t j).
  { unfold ticketed, ticket_at, draws_by, drawn_by. rewrite obligation. intros t j counted.
    pose proof (tally_natural _ j : 0 <= changes_by t j).
    destruct (latest_cases (by_thread t (steps dispenser)) (value_got dispenser) j)
      as [[]|(d & _ & [mine stepping]%by_thread_iff & -> & ?)]; [lia|]. exists d. repeat split; auto. lia. }
  refine (tickets_run_out _ _ serving _ _ _ late holding _ _ _).
  - unfold view. now rewrite obligation.
  - unfold step_size. now rewrite obligation.
  - intros t j (d & stepping & _ & -> & _)%source. pose proof (tally_counts _ stepping (le_n (S d))).
    pose proof (supply d). pose proof (supply (S d)). lia.
  - intros v t j putting earlier (e & e_steps & <- & -> & e_count)%source.
    destruct (serving v putting) as (altering & (d & d_steps & same & -> & d_count)%source & _). intros equal.
    pose proof (@tally_counts _ d e d_steps). pose proof (@tally_counts _ e d e_steps). replace e with d in * by lia.
    pose proof (counts_own_write altering earlier). rewrite same in *. lia.
  - unfold ticketed, ticket_at. rewrite obligation. intros t j counted idle.
    assert (undrawn : by_thread t (steps dispenser) j = false).
    { apply not_true_is_false. intros [<- [_ ?]%drawing]%by_thread_iff. lia. }
    unfold draws_by, drawn_by, changes_by. cbn [tally latest]. now rewrite idle, undrawn.
  - now rewrite its_key.
  - intros x sooner. destruct (source _ _ holding) as (own & _ & _ & its_ticket & _).
    destruct (tally_reaches (steps dispenser) (x - first_held cell) (n :=
      own)) as (d & _ & stepping & its_place); [lia|].
    exists (actor_at d), (S d). split; [exact (author_starts (alters_puts _ stepping))|].
    destruct (drawing d stepping) as [_ even].
    assert (idle : by_thread (actor_at d) (alters cell view) d = false).
    { apply not_true_is_false. intros [_ (_ & odd & _)%alters_puts%serving]%by_thread_iff. unfold ticketed in odd.
      rewrite obligation in odd. lia. }
    unfold ticketed, ticket_at. rewrite obligation. unfold draws_by, drawn_by, changes_by in even |- *.
    cbn [tally latest].
    rewrite idle, (proj2 (by_thread_iff _ _ _)), drawn by easy. lia.
  - intros t n running none. apply (rests t n running). intros (j & later & done). eauto.
Qed.

Theorem nobody_is_stuck : False.
Proof.
  assert (some : exists d, obligation_of w = d) by eauto. destruct some as [[] obligation]; revert obligation;
    [apply last_write_frees|apply all_arrive|apply every_turn_comes|apply every_ticket_is_served|
     apply followers_stop|apply every_tile_is_published].
Qed.
End Obligations.
